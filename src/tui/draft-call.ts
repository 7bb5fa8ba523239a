// Reads a call's arguments while they are still streaming, in constant memory, so that its card can show them.

/** For each string argument, its end and how many lines it has had. */
export type Fields = Map<string, { tail: string; lines: number }>;

const TAIL_CHARS = 2000;
const ESCAPED: Record<string, string> = { n: "\n", t: "\t", r: "", b: "", f: "" };

export function createFieldReader(): { fields: Fields; push(json: string): void } {
  const fields: Fields = new Map();
  let [held, key] = ["", ""];
  let place: "before key" | "key" | "before value" | "value" = "before key";
  let lists = 0;

  function add(text: string): void {
    if (place === "key") key = (key + text).slice(0, 100);
    const field = place === "value" ? fields.get(key) : undefined;
    if (!field) return;
    field.tail = (field.tail + text).slice(-TAIL_CHARS);
    if (text === "\n") field.lines++;
  }

  function read(token: string): void {
    const isInString = place === "key" || place === "value";
    if (token === '"') {
      if (place === "before key") key = "";
      if (place === "before value" && fields.size < 20)
        fields.set(key, { tail: fields.has(key) ? `${fields.get(key)?.tail}, ` : "", lines: 1 });
      const afterValue = lists > 0 ? "before value" : "before key";
      place = ({ "before key": "key", key: "before value", "before value": "value", value: afterValue } as const)[
        place
      ];
    } else if (!isInString) {
      lists += token.split("[").length - token.split("]").length;
      if (lists === 0 && /[,\]]/.test(token)) place = "before key";
    } else if (token[0] !== "\\") add(token);
    else
      add(
        token[1] === "u"
          ? String.fromCharCode(Number.parseInt(token.slice(2), 16))
          : (ESCAPED[token.slice(1)] ?? token.slice(1)),
      );
  }

  return {
    fields,
    push(json) {
      const text = held + json;
      let end = 0;
      for (const [token] of text.matchAll(/"|\\u.{4}|\\[^u]|[^"\\]+/gsy)) {
        read(token);
        end += token.length;
      }
      held = text.slice(end);
    },
  };
}
