// Reads a typed or spoken answer to a yes-or-no question.

/** An answer. `code` is the number of the question that it names, and `advice` is what followed a no. */
type YesOrNo = { isYes: boolean; code?: string; advice?: string };

const YES = /^(?:y|yes|ok|okay|allow|approve|是|是的|好|好的|可以|同意|允许|批准)(?:\s+(\d{4}))?[.!。！]?$/i;
const NO = /^(?:n|no|deny|否|不|不要|不行|拒绝)(?:\s+(\d{4}))?(?:[.!。！]?$|\s*[,:，：]\s*(.+))/is;

/** Returns the answer that these words are, if they are one. A yes with any other words, as in "yes, but", is none. */
export function readYesOrNo(words: string): YesOrNo | undefined {
  const [yes, no] = [YES.exec(words), NO.exec(words)];
  if (no) return { isYes: false, code: no[1], advice: no[2] };
  return yes ? { isYes: true, code: yes[1] } : undefined;
}

/** Whether a yes is one that people in a group say to each other all day. */
export const isSmallTalk = (words: string): boolean => /^(?:ok|好|可以)/i.test(words);
