// Shell completions, made from the table of flags.

import { singleQuoted } from "../base/text.ts";
import { FLAG_TABLE, type Flag } from "./flags.ts";

const spellingsOf = (name: string, { short }: Flag): string[] => [`--${name}`, ...(short ? [`-${short}`] : [])];

function choicesOf({ value }: Flag): readonly string[] {
  if (typeof value === "object") return value;
  return value === "latest|ID" ? ["latest"] : [];
}

function zsh(): string {
  const specs = FLAG_TABLE.flatMap(([name, flag]) => {
    const action =
      flag.value === "PATH" || flag.value === "FILE"
        ? "_files"
        : choicesOf(flag).length > 0
          ? `(${choicesOf(flag).join(" ")})`
          : " ";
    const described = `[${flag.help.replace(/[[\]:\\]/g, "\\$&")}]${flag.value ? `:${name}:${action}` : ""}`;
    return spellingsOf(name, flag).map((spelling) => singleQuoted(`${flag.repeats ? "*" : ""}${spelling}${described}`));
  });
  return `#compdef flash
_flash() {
  _arguments ${[...specs, "'*:prompt:_files'"].join(" \\\n    ")}
}
# From a file in fpath this is the function's first call. Sourced, it has to be registered.
if [[ $funcstack[1] == _flash ]]; then _flash "$@"; else compdef _flash flash; fi
`;
}

/** It runs on the bash 3.2 that macOS has. With no reply, bash falls back to file names. */
function bash(): string {
  const cases = FLAG_TABLE.filter(([, { value }]) => value).map(
    ([name, flag]) => `    ${spellingsOf(name, flag).join("|")}) words=${singleQuoted(choicesOf(flag).join(" "))} ;;`,
  );
  return `_flash() {
  local words
  case \${COMP_WORDS[COMP_CWORD-1]} in
${cases.join("\n")}
    *) words=${singleQuoted(FLAG_TABLE.flatMap(([name, flag]) => spellingsOf(name, flag)).join(" "))} ;;
  esac
  COMPREPLY=($(compgen -W "$words" -- "\${COMP_WORDS[COMP_CWORD]}"))
}
complete -o default -F _flash flash
`;
}

/** For each shell, a function that returns its completion script. */
export const COMPLETIONS = { zsh, bash };
