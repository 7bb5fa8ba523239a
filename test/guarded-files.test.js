// A file that a rule guards, by its other spellings, and folders that hold more than they show. Every command that is
// judged here is only ever text.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdirSync, symlinkSync } from "node:fs";
import { describe, test } from "node:test";
import { classify } from "../src/policy/classifier/classify.ts";
import { fromOpencodeRules, opencodePermissions } from "../src/policy/foreign-rules.ts";
import { judge } from "../src/policy/judge.ts";
import { createSystemView } from "../src/policy/system-view.ts";
import { reasonFor } from "../src/policy/verdict.ts";
import { createBox } from "./support/box.js";
import { judgeIn } from "./support/classifier.js";
import { needs } from "./support/needs.js";

const lines = (text) => text.trim().split(/\n\s*/);
const filesOf = (names) => Object.fromEntries(names.split(/\s+/).map((name) => [name, `${name}\n`]));

/** Returns a function that gives the whole verdict on a command, with what git says of it. */
function fullJudge(box, options) {
  const { policy } = judgeIn(box, options);
  return (text) => {
    const command = { text: text.replaceAll("/PROJECT", box.project), cwd: { real: box.project, links: [] } };
    return judge("run_command", { command }, policy);
  };
}

/** Asserts that each of `asks` asks for a reason that matches `why`, and that each of `runs` runs. */
async function assertAsks(judgeText, why, asks, runs) {
  const wrong = [];
  for (const command of lines(asks)) {
    const { verdict, objections } = await judgeText(command);
    if (verdict !== "ask" || !objections.some(({ reason }) => why.test(reason))) wrong.push(`${command} → ${verdict}`);
  }
  for (const command of lines(runs)) {
    const found = await judgeText(command);
    if (found.verdict !== "run") wrong.push(`${command} → ${reasonFor(found)}`);
  }
  assert.deepEqual(wrong, []);
}

const BY_RULE = /matches the deny rule/;

describe("a file denied for reading", () => {
  const permissions = { deny: ["read_file(.env*)", "read_file(*.pem)", "read_file(config/private)"] };
  const box = createBox({
    ...filesOf(".env keys/deep/a.pem keys/open.txt config/private/a config/open src/a.ts docs/a.md"),
    ".gitignore": ".env\n*.pem\nprivate\n",
  });
  mkdirSync(box.path(".git"));
  symlinkSync("../keys", box.path("docs/keys"));
  symlinkSync(".env", box.path("alias"));
  const asText = (options) => {
    const judgeText = judgeIn(box, { permissions, ...options });
    return (command) => {
      const { verdict, reason } = judgeText(command);
      return { verdict, objections: [{ verdict, reason }] };
    };
  };

  test("asks in git's notations", () =>
    assertAsks(
      asText(),
      BY_RULE,
      `git show :.env
      git show :0:.env
      git show :./.env
      git cat-file -p :2:.env
      git cat-file blob HEAD~2:keys/deep/a.pem
      git show 'main@{2026-01-01 10:30}:.env.old'
      git show 'stash@{0}^3:.env'
      git show "$rev:.env"
      git -C src show HEAD:config/private/gone
      cd src && git show HEAD:../.env
      git diff HEAD:.env HEAD~:.env
      git log -L1,5:.env
      git log -L :name:.env
      git blame --contents=.env src/a.ts
      git -C src log -p -- :/config/private
      git log -p -- ':(top,icase).ENV'
      git log -p -- '*env'
      git grep x -- ':(glob)**/a.p?m'
      git archive HEAD .env
      git config -f .env --list
      git config --blob HEAD:.env --list
      git diff --no-index keys src`,
      `git show HEAD:src/a.ts
      git show :src/a.ts
      git diff -- . ':!.env' ':(exclude)keys/deep/a.pem'
      git log -- '*.ts'
      git commit -m 'Ignore .env'
      git add '*'`,
    ));

  test("asks inside another argument", () =>
    assertAsks(
      asText(),
      BY_RULE,
      `tool --config=.env
      tool @.env
      tool --data=@.env
      tool --body @.env
      tool -F 'f=@.env;type=text/plain'
      tool -xfkeys/deep/a.pem
      tool --files src/a.ts,.env
      tool --mount type=bind,source=.env,target=x
      tool .env:ro
      java -Dconfig=.env A
      awk -v f=.env 'BEGIN {getline a < f}'
      tool file:.env
      tool --url file:///PROJECT/.env
      tool FILE://localhost/PROJECT/%2Eenv
      tool sqlite:///keys/deep/a.pem
      KEY=keys/deep/a.pem tool
      dotenv -e .env -- tool
      uv run --env-file .env tool
      python -c "print(open('.env').read())"
      node -e 'console.log(fs.readFileSync("alias", "utf8"))'
      python <<< 'open("config/private/a")'
      sqlite3 a.db '.import .env t'
      sed -i s/a/b/ .env
      perl -pi -e s/a/b/ keys/deep/a.pem
      cat <> .env
      bc .env
      gzip -c .env
      gzip -rc keys
      black --diff .env
      sed s/a/b/ -i .env
      sed -e s/a/b/ -i .env src/a.ts
      tar cf a.tar -C config private`,
      `node -e 'console.log(process.env.A, "b.pem")'
      grep -n .env src/a.ts
      sed -i s/.env/x/ src/a.ts
      echo .env >> .gitignore
      tool --exclude .env --message 'about .env'
      tool https://localhost/.env`,
    ));

  test("asks when a command goes through its folder", async () => {
    for (const mode of ["auto", "unguarded"]) {
      await assertAsks(
        asText({ mode }),
        BY_RULE,
        `grep -r x .
        grep -rn x
        grep -d recurse x keys
        grep -R x docs
        grep -r --exclude=*.md --include=*.ts x keys
        grep -r --exclude-dir=a.pem x keys
        rg -uu x
        rg --no-ignore x keys
        rg -g '*.p?m' x
        diff -r keys src
        tar czf a.tgz keys
        tar -cf - .
        zip -r a.zip keys
        cp -r keys copy
        rsync -a keys/ copy/
        mv keys other
        cat keys/*/*
        cat **/a.*
        cat .[a-z]*
        cat $(ls -A)
        find keys -type f -exec cat {} +
        find . -name 'a.p*' | xargs cat
        find keys -type f | tar cf a.tar -T -
        fd -HI -x cat
        git ls-files -o | xargs cat`,
        `grep -r x src docs
        grep x keys
        grep -r --include=*.ts x .
        grep -r --exclude='*.pem' x keys
        grep -r --exclude-dir=deep x keys
        rg x keys src
        rg -g '*.{ts,md}' x
        rg --files -uu
        cat src/a.ts | rg -uu x
        tar czf a.tgz --exclude=*.pem keys
        tar xf a.tgz
        cp -r src copy
        cat **/*.ts
        ls -R . && du -sh . && find . -type f
        find . -name '*.ts' | xargs cat
        find keys -name deep -prune -o -type f -exec cat {} +
        find keys -maxdepth 1 -type f -exec cat {} +
        git ls-files src keys | xargs wc -l`,
      );
    }
    assert.equal(
      judgeIn(box, { permissions })("grep -r x keys").reason,
      "`grep -r x keys` would take in keys/deep/a.pem, which matches the deny rule read_file(*.pem).",
    );
  });

  test("asks among more matches of a glob than are listed", () => {
    const many = createBox(filesOf([...Array(310).keys(), "z.pem"].map((name) => `all/${name}`).join(" ")));
    assert.match(judgeIn(many, { permissions })("cat all/*").reason, BY_RULE);
  });

  test("asks though files that an exception spares come first", async () => {
    const repository = createBox(filesOf("a/.env.example b/.env.example c/.env.example z/deep/.env.prod"));
    const { policy } = judgeIn(repository);
    policy.rules = fromOpencodeRules(
      opencodePermissions({ read: { ".env.*": "deny", ".env.example": "allow" } }),
    ).rules;
    const judgeText = (text) =>
      judge("run_command", { command: { text, cwd: { real: repository.project, links: [] } } }, policy);
    await assertAsks(
      judgeText,
      BY_RULE,
      "grep -r x .\nfind . -type f | xargs cat",
      "grep -r x a b\ncat c/.env.example",
    );
  });

  test("asks when a folder is too large to check", () => {
    const { policy } = judgeIn(box, { permissions });
    const endless = Array.from({ length: 1000 }, (_, i) => ({ name: `d${i}`, type: "d" }));
    const system = { ...createSystemView(policy), entries: () => endless, isGuarded: { read: () => false } };
    const [{ findings }] = classify("grep -r x src", box.project, system);
    assert.deepEqual(
      findings.map(({ severity }) => severity),
      ["may break a rule"],
    );
    const withManyRules = { ...createSystemView(policy), isGuarded: system.isGuarded, guardCount: 3_000_000 };
    assert.equal(classify("grep -r x keys", box.project, withManyRules)[0].findings[0].severity, "may break a rule");
  });

  test("is guarded where the links in its rule lead, and under a name with brackets", async () => {
    const linked = createBox(filesOf("vault/prod.cfg real/key real/open app/[id]/key"));
    symlinkSync("vault/prod.cfg", linked.path(".env.local"));
    symlinkSync("real", linked.path("config"));
    const deny = ["read_file(.env*)", "read_file(config/key)", "read_file(app/[id]/key)"];
    await assertAsks(
      fullJudge(linked, { permissions: { deny } }),
      BY_RULE,
      "cat vault/prod.cfg\ncat config/key\ncat real/key\ncat 'app/[id]/key'",
      "cat config/open",
    );
  });
});

test("a file denied for writing asks when a command would change its folder", () =>
  assertAsks(
    fullJudge(createBox(filesOf("app/a.lock app/a.ts src/a.ts")), { permissions: { deny: ["write_file(*.lock)"] } }),
    BY_RULE,
    `rm -rf app
    mv app old
    chmod -R 600 app
    git rm -r app
    grep -rl x . | xargs sed -i s/a/b/
    find app -mtime +1 -delete`,
    `rm -rf src
    grep -r x app
    cp -r app copy
    grep -rl --include=*.ts x . | xargs sed -i s/a/b/`,
  ));

describe("what git prints", needs("git"), () => {
  const permissions = { deny: ["read_file(.env*)", "read_file(*.pem)"] };

  function repository() {
    const box = createBox({ ...filesOf(".env src/a.ts keys/a.pem old.pem"), ".gitignore": ".env\n" });
    const identity = ["-c", "user.name=t", "-c", "user.email=t@example.test"];
    const git = (...args) =>
      execFileSync("git", [...identity, ...args], { cwd: box.project, env: box.env, encoding: "utf8" });
    const commit = (files) => {
      box.write(files);
      git("add", "-A");
      git("commit", "-qm", "change");
    };
    git("init", "-q");
    commit({});
    git("rm", "-q", "old.pem");
    commit({});
    commit({ "src/a.ts": "2\n" });
    box.write({ "src/a.ts": "3\n" });
    return { box, git, judgeText: fullJudge(box, { permissions }) };
  }

  test("asks only if a guarded file is in it", async () => {
    const { box, git, judgeText } = repository();
    const blob = git("rev-parse", "HEAD:keys/a.pem").trim();
    await assertAsks(
      judgeText,
      BY_RULE,
      `git log -p
      git log -p -2
      git log -p -1 --grep change --skip 1
      git show HEAD~
      git -C src diff HEAD~2
      git diff $(git merge-base a b)
      git grep x
      git grep -e x HEAD~2 -- keys
      git grep --no-index x
      git archive HEAD
      git format-patch --stdout HEAD~2
      git cat-file -p ${blob}
      git show ${blob.slice(0, 8)}
      git cat-file --batch --batch-all-objects
      git bundle create a.bundle --all
      git add -f . && git diff --cached
      git stash -a && git stash show -p -u
      git switch other && git show`,
      `git diff
      git diff --cached
      git diff HEAD~2 --stat
      git diff HEAD~2 -- src
      git diff HEAD~2 -- . ':!*.pem'
      git show
      git show ${git("rev-parse", "HEAD").trim()}
      git show --stat HEAD~
      git show HEAD~:src/a.ts
      git log --oneline --stat
      git log -p -n 1
      git log -p src
      git grep x src
      git -C src grep x
      git archive HEAD src
      git format-patch -1
      git add -A && git diff --cached
      git status`,
    );

    box.write({ "new.pem": "1\n" });
    await assertAsks(judgeText, BY_RULE, "git add -A && git commit -m x && git show", "git diff");
    box.write({ "keys/a.pem": "2\n" });
    await assertAsks(judgeText, BY_RULE, "git diff\ngit status -vv", "git diff src\ngit diff --name-only");
    git("stash", "-q");
    await assertAsks(judgeText, BY_RULE, "git stash show -p\ngit stash list -p", "git stash show\ngit diff");
  });

  test("is found without running the repository's filters", async () => {
    const { box, git, judgeText } = repository();
    git("config", "filter.mark.clean", "touch ran; cat");
    git("config", "filter.mark.required", "true");
    box.write({ ".gitattributes": "*.ts filter=mark\n", "src/a.ts": "2\n" });
    assert.deepEqual([(await judgeText("git diff")).verdict, box.exists("ran")], ["run", false]);
  });
});

describe("deleting a folder", () => {
  test("asks if it holds a repository or an agent's settings", async () => {
    const box = createBox(
      filesOf(`tool/.git/HEAD vendor/a/b/.git/HEAD lane/.git mirror/x.git/HEAD app/.flashlite/config.json build/a
        node_modules/a/.git/HEAD src/cache/a`),
    );
    symlinkSync("tool", box.path("link"));
    await assertAsks(
      fullJudge(box),
      /would take the repository|says what an agent/,
      `rm -rf tool
      rm -r ./tool/
      rm -rf link/
      rm -rf vendor
      rm -rf lane
      rm -rf mirror
      rm -rf app
      rm -rf *
      cd vendor && rm -R a
      trash tool
      mv tool $TMPDIR/
      mv tool a && mv a build/ && rm -rf build
      find vendor -delete
      find . -name tool -exec rm -rf {} +
      find . -type d -name 'vend*' | xargs rm -rf
      ls | xargs rm -rf
      rsync -a --delete build/ tool/`,
      `rm -rf build node_modules
      rm -rf link
      rmdir tool
      mv tool other
      rm -rf tool/src
      find . -name cache -exec rm -rf {} +`,
    );
  });

  test("asks if it holds flash's own, by a command or a tool", async () => {
    const box = createBox();
    box.configure({});
    const home = { ...box, project: box.home, workspace: { ...box.workspace, root: box.home } };
    await assertAsks(
      fullJudge(home),
      /flash's own/,
      "rm -rf .config\nmv .config old",
      "rm -rf .config/other\nls .config",
    );
    const effect = { writes: [{ real: `${box.home}/.config`, links: [] }] };
    for (const tool of ["remove_path", "move_path"])
      assert.match(reasonFor(await judge(tool, effect, judgeIn(home).policy)), /holds flash's own/);
  });
});
