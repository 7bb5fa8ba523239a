// Finds a comment that stands for omitted code, such as "// ... rest unchanged ...", where it would replace that code.
// Words alone never decide: the change must also drop lines.

import { diffLines } from "../base/diff.ts";

/** A comment that stands for omitted code, and how many lines at least would be lost. */
export type Placeholder = { line: string; lostLines: number };

/**
 * How surely a comment is a placeholder. A "sure" one may replace no line. A "likely" one could be honest, so it counts
 * only where the file also gets shorter.
 */
type Confidence = "sure" | "likely";

const MAX_COMMENT_CHARS = 200;

// The comment syntax of most languages, and the brackets that stand in for it in prose and JSON.
const OPENER =
  /^(?:\{?\/\*+|\/\/+!?|<!--|<%(?:--|#)|\{\{!-*|\{\{-? ?\/\*|\{[#-]|<#|\(\*|@\*|#[|=]|--(?:\[\[)?|@?rem\b|dnl\b|::|\.\\"|[#;%!*'"`[(<]+)/i;
const CLOSER = /(?:\*\/(?: ?-?\}+)?|-->|-*%>|-*\}\}|[#-]\}|#>|\*[)@]|[|=]#|["'`\])>*]+)[,;]?$/;
/** Code that starts as a comment may: a spread, an operator before a name, a tag, or a value in quotes or brackets. */
const CODE_LIKE_A_COMMENT = /^[[(]+\.{3}\w|^[*!]+\w|^<\w+ ?\/?>|^(["'`])\w+\1$|^["'`[(](?!\.{3}|…| ).*[,;{=>]$/;
const COMMENT_AFTER_CODE = /\/\*(.*?)\*\/|<!--(.*?)-->|\s(?:\/\/|#|--)(.*)$/;
const PLAIN_COMMENT = /^(?:\/[/*]|# |-- |<!--)/;
const ELLIPSIS = /\.{3,}|…+|⋯+/g;

/** Says that something is left as it was, or left out. */
const OMISSION =
  /\b(?:unchanged|unmodified|untouched|omitted|elided|truncated|snip(?:ped)?|not shown|no changes?|as (?:before|above|(?:it )?(?:is|was)|they (?:are|were))|(?:the|stays?|remains?) same|same as|go(?:es)? here|continues?|and so on)\b|\b(?:same|here)$/;
/** Refers to what the file already has. */
const REMAINDER = /\b(?:rest|remainder|remaining|existing|previous|original|everything else)\b/;
const SOME_MORE = /\b(?:others?|more|etc|same|keep|earlier)\b/;
/** Phrases that an honest comment hardly has, in English and the languages that models most often comment in. */
const SURE_PHRASES = [
  /\bfor brevity\b/,
  /\brest of (?:the |this |your )?(?:\w+ )?(?:file|code|class|module|implementation)\b.*\b(?:unchanged|the same|as before|omitted)/,
  /^(?:其余|其他|其它|剩余|原有|现有|以下|以上|后续|前面|后面|此处).{0,12}(?:不变|不變|省略|同上|相同|略)/,
  /^(?:省略|中略|以下略|略|同上|保持不变|保持原样|変更なし|생략)(?:.{0,8}(?:代码|部分|内容))?$/,
  /^(?:残り|以下|その他|既存|他の).{0,14}(?:同じ|同様|省略|変更なし|そのまま)/,
  /^(?:나머지|기존|이하).{0,14}(?:동일|생략|그대로|유지)/,
  /^остальн\S+ (?:\S+ ){0,3}без изменений/,
  /^(?:el |o )?rest(?:o|ante) d\S+ (?:código|archivo|arquivo|codice)/,
  /^(?:le )?reste du (?:code|fichier)/,
  /^(?:der )?rest\S* (?:\S+ ){0,3}unverändert/,
];
/** All that a placeholder needs in order to say what it says. An honest comment has other words. */
const PLACEHOLDER_WORDS = new Set(
  `a above after all and any are as before been below body case class code component config configuration constant content
  continue declaration definition document earlier elided else etc everything exactly existing export
  file follow from function go goes handler has have helper here implementation import in is it its keep kept left line logic
  markup member method module more no not of omitted on original other part previous remain remainder
  remaining rest route rule same script section shown snip snipped so stay style template test text the they this through to
  truncated unchanged unmodified untouched variable was were your change classes`.split(/\s+/),
);

const wordsOf = (text: string): string[] => text.toLowerCase().match(/[\p{L}_][\p{L}\p{N}_]*/gu) ?? [];
const hasSubstance = (line: string): boolean => /[\p{L}\p{N}]/u.test(line);
const isPlaceholderWord = (word: string): boolean =>
  PLACEHOLDER_WORDS.has(word) || PLACEHOLDER_WORDS.has(word.replace(/s$/, ""));

/** Judges the text of a comment. `oldWords` are those of the lines that it would replace, which it may name. */
function judgeComment(comment: string, oldWords: ReadonlySet<string>): Confidence | undefined {
  const marked = comment.replace(ELLIPSIS, "…").replace(/^[\s\-=*~([]+|[\s\-=*~)\].。]+$/g, "");
  const text = marked.replace(/^[…\s([]+|[…\s)\]]+$/g, "").toLowerCase();
  const opensWithEllipsis = marked.startsWith("…");
  const hasEllipsis = opensWithEllipsis || marked.endsWith("…");
  if (!text) return hasEllipsis ? "likely" : undefined;
  if (SURE_PHRASES.some((phrase) => phrase.test(text))) return "sure";

  const words = wordsOf(text);
  const unusual = words.filter((word) => !isPlaceholderWord(word));
  const saysOmitted = OMISSION.test(text);
  const saysRemainder = REMAINDER.test(text);
  const hasCue = saysOmitted || saysRemainder || SOME_MORE.test(text);
  if (opensWithEllipsis && hasCue && unusual.length <= 3) return "sure";
  const isPlain = /\brest\b/.test(text) || (saysOmitted && saysRemainder) || (hasEllipsis && hasCue);
  if (unusual.length === 0 && isPlain) return "sure";
  if (opensWithEllipsis && (hasCue || marked.endsWith("…") || unusual.every((word) => oldWords.has(word))))
    return "likely";
  if (unusual.length === 0) return saysOmitted || saysRemainder ? "likely" : undefined;

  const namesOldCode = unusual.every((word) => oldWords.has(word));
  const isAboutTheRest = /^(?:(?:all|the|keep) )*(?:rest|remain\w+|existing|previous|original|other)\b/.test(text);
  const onlyNamesTheRest = text.includes("rest of") && !/\b(?:is|are)\b/.test(text);
  if (isAboutTheRest && unusual.length <= 2 && (saysOmitted || hasEllipsis || onlyNamesTheRest)) return "likely";
  return namesOldCode && (saysOmitted || (hasEllipsis && hasCue)) ? "likely" : undefined;
}

function judgeLine(line: string, oldWords: ReadonlySet<string>, path: string): Confidence | undefined {
  if (line.length > MAX_COMMENT_CHARS) return undefined;
  // There, three dots alone are code.
  if (line === "..." && /\.(?:pyi?|ya?ml)$/.test(path)) return undefined;
  // Three dots with a word straight after them spread a value.
  if ((OPENER.test(line) && !CODE_LIKE_A_COMMENT.test(line)) || /^(?:\.{3}(?![\w$[({])|…)/.test(line)) {
    const confidence = judgeComment(line.replace(OPENER, "").replace(CLOSER, ""), oldWords);
    if (confidence) return confidence;
  }
  const [, ...groups] = COMMENT_AFTER_CODE.exec(line) ?? [];
  const inline = groups.find((group) => group !== undefined);
  return inline && judgeComment(inline, oldWords) ? "likely" : undefined;
}

/** Returns the removed and added lines of each change. Changes that only blank lines and brackets part count as one. */
function changedPassages(before: string[], after: string[]): { removed: string[]; added: string[] }[] {
  const passages: ReturnType<typeof diffLines> = [];
  for (const change of diffLines(before, after)) {
    const last = passages.at(-1);
    if (last && !before.slice(last.to, change.from).some(hasSubstance))
      Object.assign(last, { to: change.to, newTo: change.newTo });
    else passages.push(change);
  }
  return passages.map(({ from, to, newFrom, newTo }) => ({
    removed: before.slice(from, to),
    added: after.slice(newFrom, newTo),
  }));
}

const countSubstance = (lines: string[]): number => lines.filter(hasSubstance).length;

/** Leaves out the examples that a change adds to Markdown. An ellipsis in one stands for nothing that the file had. */
function outsideNewExamples(added: string[]): string[] {
  const lastFence = added.lastIndexOf("```");
  let isInside = false;
  return added.filter((line, index) => {
    const wasInside = isInside;
    isInside = wasInside ? line !== "```" : line.startsWith("```") && index < lastFence;
    return !wasInside && !isInside;
  });
}

/** Returns the first comment that stands for code which the change from `before` to `after` would drop, if one does. */
export function findPlaceholder(before: string, after: string, path: string): Placeholder | undefined {
  const [oldLines = [], newLines = []] = [before, after].map((text) => text.split("\n").map((line) => line.trim()));
  const fileShrinkage = countSubstance(oldLines) - countSubstance(newLines);
  const knownLines = new Set(oldLines);
  for (const { removed, added } of changedPassages(oldLines, newLines)) {
    const removedLines = new Set(removed);
    const addedLines = new Set(added);
    const shrinkage = countSubstance(removed) - countSubstance(added);
    // Putting one comment in the place of another loses no code.
    const losesCode =
      shrinkage >= 2 ||
      removed.some((line) => hasSubstance(line) && !addedLines.has(line) && !PLAIN_COMMENT.test(line));
    if (!losesCode && fileShrinkage < 2) continue;

    const oldWords = new Set(wordsOf(removed.slice(0, 1000).join("\n")));
    for (const line of outsideNewExamples(added)) {
      const confidence = removedLines.has(line) ? undefined : judgeLine(line, oldWords, path);
      const lostLines = shrinkage + Number(hasSubstance(line));
      if (losesCode && (confidence === "sure" || (confidence && lostLines >= 2)))
        return { line, lostLines: Math.max(1, lostLines) };
      // Such a comment may also stand at the top or the end, away from what it replaces.
      if (confidence === "sure" && !knownLines.has(line)) return { line, lostLines: fileShrinkage };
    }
  }
  return undefined;
}
