// The table of which arguments of common programs are paths, and what is done to them. Any other program's arguments
// are all taken for paths that it may read or write.

import type { PathAccess } from "./model.ts";

/** How some programs use their arguments. Programs and options are lists of names divided by white space. */
export type OperandUsage = {
  programs: string;
  /** What is done to the operands. "text" means that none is a path. */
  operands: PathAccess | "text";
  /** The first operand is a pattern, script or mode, unless one of these options supplies that. */
  firstIsText?: string;
  /** Options whose value is text, and no path. */
  text?: string;
  /** Options whose value is a file to read. */
  reads?: string;
  /** Options whose value is a file to write. */
  writes?: string;
  /** The options of `text` that choose files by a glob. */
  filters?: string;
  /** Options that turn the operands into files to write. */
  inPlace?: string;
  /** It reads the operands that it writes, as a program does with its `inPlace` option. */
  rewrites?: true;
  /** Options with which it also deletes the operands. */
  removes?: string;
  /** Examples that must run without approval. */
  misses: string[];
  /** Examples that must ask. */
  matches: string[];
};

const GREP_TEXT = `-e --regexp -A -B -C -m --after-context --before-context --context --max-count --include --exclude
  --exclude-dir`;

const ROUTES_AND_PATTERNS = `--grep --filter --pattern --regex --test-name-pattern --testNamePattern --route --base --url
  --public-path --exclude --ignore-pattern`;

/** How each familiar program uses its arguments. A program is in one row at most. */
export const OPERAND_USAGES: OperandUsage[] = [
  {
    programs: `echo printf print true false : sleep seq yes expr tr basename dirname which type whereis whence where pwd
      uname whoami id hostname kill pkill killall pgrep ps wait jobs printenv man help tput clear nproc uptime umask ulimit
      exit return break continue getconf locale`,
    operands: "text",
    misses: ["echo /etc/hosts ~", "tr / _", "pgrep -f /usr/bin/node"],
    matches: ["echo x > /etc/hosts"],
  },
  { programs: "date", operands: "text", reads: "-f --file", misses: ["date +%d/%m"], matches: ["date -f /etc/hosts"] },
  {
    programs: "file",
    operands: "list",
    reads: "-f --files-from -m --magic-file",
    misses: ["file -b src/a.js"],
    matches: ["file -f /etc/hosts"],
  },
  {
    programs: "ls du df stat realpath readlink eza exa",
    operands: "list",
    text: "--format --printf --ignore --exclude --max-depth",
    misses: ["ls -la .git/hooks", "du --exclude /proc ."],
    matches: ["ls ..", "stat ~"],
  },
  {
    programs: "tree",
    operands: "list",
    text: "-I -P -L",
    writes: "-o",
    misses: ["tree -I /x"],
    matches: ["tree -o ../t"],
  },
  {
    programs: `cat bat tac rev less more wc cmp comm strings hexdump od md5 md5sum shasum sha1sum sha256sum sha512sum cksum
      zcat expand unexpand fold fmt bc`,
    operands: "read",
    misses: ["cat .git/config .mcp.json"],
    matches: ["cat ../x"],
  },
  {
    programs: "head tail",
    operands: "read",
    text: "-n -c --lines --bytes",
    misses: ['head -n "$n" a'],
    matches: ["tail -f /var/log/x"],
  },
  { programs: "nl", operands: "read", text: "-b -s -w -v -n", misses: ["nl -s / a"], matches: ["nl -ba /etc/hosts"] },
  {
    programs: "cut paste",
    operands: "read",
    text: "-d -f -c --delimiter --fields",
    misses: ["cut -d / -f 2 a"],
    matches: ["cut -f1 /etc/passwd"],
  },
  {
    programs: "column join",
    operands: "read",
    text: "-s",
    misses: ["column -t -s / a"],
    matches: ["join a /etc/group"],
  },
  {
    programs: "sort",
    operands: "read",
    text: "-t -k --field-separator --key",
    writes: "-o --output",
    misses: ["sort -t / -k 2 a"],
    matches: ["sort -o .mcp.json a"],
  },
  {
    programs: "diff",
    operands: "read",
    text: "-x -I -U --exclude --label",
    misses: ["diff -r -x /tmp a b"],
    matches: ["diff a ~/a"],
  },
  {
    programs: "grep egrep fgrep zgrep",
    operands: "read",
    firstIsText: "-e --regexp -f --file",
    text: `${GREP_TEXT} -d --directories`,
    filters: "--include",
    reads: "-f --file --exclude-from",
    misses: ["grep -rn -A 3 /api src", "grep -e /a -e ../b src"],
    matches: ["grep -e x /etc/hosts", "grep -f /etc/hosts src"],
  },
  {
    programs: "rg ag ack",
    operands: "read",
    firstIsText: "-e --regexp -f --file --files",
    text: `${GREP_TEXT} -g --glob --iglob -t --type -T --type-not -r --replace -M -j -d --max-depth --sort --color`,
    filters: "-g --glob --iglob",
    reads: "-f --file --ignore-file",
    misses: ["rg -g '/src/*' -t ts /users"],
    matches: ["rg --files ~", "rg x .."],
  },
  {
    programs: "sed",
    operands: "read",
    firstIsText: "-e --expression -f --file",
    text: "-e --expression",
    reads: "-f --file",
    inPlace: "-i -I --in-place",
    misses: ["sed -i '' '/a/d' f", "sed -n -e /a/p f", "sed -i.before /a/d f"],
    matches: ["sed -i s/a/b/ .git/config", "sed -n 'w /tmp/x' f", "sed 's/a/b/e' f", "sed '1r /etc/hosts' f"],
  },
  {
    programs: "awk mawk nawk",
    operands: "read",
    firstIsText: "-f --file",
    text: "-F -v -i --field-separator --assign",
    reads: "-f --file",
    inPlace: "-i",
    misses: ["awk -F / '/a|b/ && $1 > 2 {print $2}' f"],
    matches: ["awk 1 /etc/hosts", `awk '{print > "/tmp/x"}' f`, `awk 'BEGIN {system("id")}'`],
  },
  {
    programs: "jq yq",
    operands: "read",
    firstIsText: "-f --from-file",
    reads: "-f --from-file",
    inPlace: "-i --inplace",
    misses: ["jq .. a.json", "jq --arg p /api '.p = $p' a.json"],
    matches: ["jq . ~/a.json", "yq -i .a=1 .claude/a.yml"],
  },
  {
    programs: "perl ruby",
    operands: "use",
    text: "-e -E",
    inPlace: "-i",
    misses: ["perl -ne '/a/ and print' f"],
    matches: ['perl -pi -e s/a/b/ "$f"'],
  },
  {
    programs: "node bun tsx php",
    operands: "use",
    text: `-e --eval -p --print ${ROUTES_AND_PATTERNS}`,
    misses: ["node -e '/a/.test(1)'"],
    matches: ["node /tmp/a.js"],
  },
  {
    programs: "pytest jest vitest mocha playwright",
    operands: "use",
    text: "-k -m -t -g --grep --testNamePattern",
    misses: ["jest -t /api/users"],
    matches: ["pytest ../other"],
  },
  {
    programs: "npm pnpm yarn go cargo make",
    operands: "use",
    text: `-t -k -run -bench ${ROUTES_AND_PATTERNS}`,
    writes: "-o --output",
    misses: ["npm test -- -t /api/users", "go test -run /sub ./...", "make git hooks"],
    matches: ["npm test -- ../other", "go build -o /usr/local/bin/a"],
  },
  {
    programs: "tar",
    operands: "use",
    text: "--exclude",
    writes: "-C --directory",
    removes: "--remove-files",
    misses: ["tar czf a.tgz --exclude .claude ."],
    matches: ['tar xf a.tgz -C "$to"', "tar czf a.tgz --remove-files ."],
  },
  {
    programs: "zip",
    operands: "use",
    text: "-x --exclude",
    removes: "-m --move",
    misses: ["zip -r a.zip . -x .mcp.json", "zip -rm a.zip build"],
    matches: ["zip -r ../a.zip src", "zip -rm a.zip ."],
  },
  {
    programs: "unzip",
    operands: "read",
    writes: "-d",
    misses: ["unzip a.zip -d build"],
    matches: ['unzip a.zip -d "$to"'],
  },
  {
    programs: "prettier eslint biome ruff gofmt clang-format json.tool",
    operands: "read",
    text: "--ignore-pattern --exclude",
    inPlace: "--write --fix -w -i",
    misses: ["eslint . --ignore-pattern .claude", "python -m json.tool .mcp.json"],
    matches: ['prettier --write "$file"', "prettier -w .mcp.json"],
  },
  { programs: "black isort rustfmt", operands: "write", rewrites: true, misses: ["black ."], matches: ["black $file"] },
  {
    programs: "gzip gunzip bzip2 xz",
    operands: "write",
    rewrites: true,
    misses: ["xz a"],
    matches: ["gzip .git/config"],
  },
  { programs: "tee", operands: "write", misses: ["tee -a log"], matches: ['tee "$log"'] },
  {
    programs: "touch mkdir mkfifo",
    operands: "write",
    text: "-m --mode -d --date -t",
    reads: "-r --reference",
    misses: ["mkdir -p -m 700 a/b"],
    matches: ["mkdir .claude", "touch ../a"],
  },
  {
    programs: "truncate shred",
    operands: "write",
    text: "-s --size -n",
    misses: ["truncate -s 0 a"],
    matches: ["shred $f"],
  },
  {
    programs: "chmod chown chgrp",
    operands: "write",
    firstIsText: "--reference -x -w -r",
    misses: ["chmod +x run.sh", 'chmod "$mode" a'],
    matches: ["chmod -x .git/hooks/pre-commit", "chown -R me .."],
  },
  {
    programs: "rm rmdir unlink trash rimraf",
    operands: "remove",
    misses: ["rm -rf build", "rm link-out"],
    matches: ["rm -rf link-out/", "rm -rf .git", "rm -rf .", "rm -- $x"],
  },
];

/** How a program with no row is assumed to use its arguments. */
export const DEFAULT_USAGE = {
  operands: "use",
  text: `--message --title --body ${ROUTES_AND_PATTERNS}`,
  writes: "-o --output --out-dir --outdir --outDir --outfile",
} as const;
