// The table of programs that are risky for what they are, whatever paths they name. Each row carries its own examples,
// which the tests classify.

import type { RiskCategory } from "./model.ts";
import type { ParsedOptions } from "./options.ts";
import { splitNames } from "./tables.ts";

/**
 * One row of a risk table. It matches a call of one of its programs that meets all of its conditions. Programs and
 * options are lists of names divided by white space.
 */
export type Risk = {
  programs: string;
  /** Alternatives for the words after the program, in which `*` is any word. "" is no subcommand at all. */
  subcommands?: string[];
  /** Subcommands that are exempt. */
  except?: string[];
  /** Options of which one must be present. */
  with?: string;
  /** Options of which none may be present. */
  without?: string;
  /** Any other condition. */
  when?(options: ParsedOptions): boolean;
  category: RiskCategory;
  /** Completes a sentence that begins with the command. Most categories have a default. */
  reason?: string;
  /** Only someone at the machine may approve it. */
  needsOwner?: true;
  /** The call is refused, and not merely asked about. */
  catastrophic?: true;
  /** Examples that the row must match. */
  matches: string[];
  /** Examples that it must not match. */
  misses: string[];
};

/** Lists the starts of a word that have at least two letters, without the whole word. */
const abbreviationsOf = (word: string): string[] => Array.from(word.slice(2), (_, i) => word.slice(0, i + 2));

/**
 * Makes a row's subcommands from a list of words: `phrases("drop clear", "stash")` is "stash drop" and "stash clear".
 */
export const phrases = (list: string, prefix = ""): string[] =>
  splitNames(list).map((word) => `${prefix} ${word}`.trim());

const INSTALL: Omit<Risk, "category">[] = [
  {
    programs: "npm pnpm yarn bun",
    subcommands: [
      ...phrases(`install i in ins inst insta instal isnt isnta isntal isntall add a ci clean-install ic install-clean it cit
        install-test install-ci-test update up upgrade udpate upgrade-interactive uninstall un unlink remove rm r link ln
        rebuild rb dedupe ddp prune dlx create fetch global self-update`),
      ...phrases("add remove", "workspace *"),
      "init *",
      "audit fix",
      "set version",
      "workspaces focus",
    ],
    matches: ["npm install", "npm --prefix app i", "pnpm -r update", "yarn workspace app add react", "npm init vite"],
    misses: ["npm run install", "npm test -- add", "npm init -y", "yarn workspace app test"],
  },
  {
    programs: "yarn",
    subcommands: [""],
    matches: ["yarn", "yarn --frozen-lockfile"],
    misses: ["yarn test", "yarn -v"],
  },
  {
    programs: "npx pnpx bunx uvx corepack easy_install cpan cpanm ensurepip pip-sync pip-compile rustup-init",
    reason: "can download and run a package",
    matches: ["npx cowsay", "uvx ruff", "python3 -m ensurepip"],
    misses: ["npx --version"],
  },
  {
    programs: `pip pipx pipenv poetry pdm rye conda mamba micromamba pixi gem bundle bundler composer cargo deno opam cabal stack
      luarocks vcpkg conan pod carthage nuget ansible-galaxy pre-commit playwright cypress`,
    subcommands:
      phrases(`install uninstall reinstall inject download wheel add remove require update upgrade sync lock fetch
      create create-project global binstall vendor restore bootstrap autoupdate install-deps cache self`).concat(
        phrases("create update", "env"),
      ),
    matches: [
      "pip3.12 install -r requirements.txt",
      "python -m pip uninstall x",
      "cargo +nightly install x",
      "conda env create",
    ],
    misses: ["pip show requests", "cargo test add", "poetry run pytest", "conda env list"],
  },
  {
    programs: "code cursor",
    with: "--install-extension",
    matches: ["code --install-extension a.b"],
    misses: ["code ."],
  },
  {
    programs: "mvn mvnw",
    subcommands: phrases("dependency:resolve dependency:get dependency:go-offline"),
    matches: ["./mvnw dependency:resolve"],
    misses: ["mvn test"],
  },
  { programs: "pipx", subcommands: ["run"], matches: ["pipx run black"], misses: ["pipx list"] },
  { programs: "bundle bundler", subcommands: [""], matches: ["bundle"], misses: ["bundle exec rspec"] },
  {
    programs: "uv",
    subcommands: [
      ...phrases("add remove sync lock self"),
      ...phrases("install uninstall sync compile run upgrade").flatMap((verb) => `* ${verb}`),
    ],
    matches: ["uv pip install httpx", "uv tool run ruff", "uv sync"],
    misses: ["uv pip list", "uv run pytest"],
  },
  { programs: "uv", with: "--with --with-requirements", matches: ["uv run --with rich a.py"], misses: ["uv run a.py"] },
  {
    programs: "go",
    subcommands: ["get", "install", ...phrases("download tidy vendor", "mod")],
    matches: ["go mod tidy"],
    misses: ["go mod graph", "go test ./..."],
  },
  {
    programs: "go",
    subcommands: ["run"],
    when: ({ operands }) => operands[1]?.text.includes("@") ?? false,
    matches: ["go run example.com/tool@latest"],
    misses: ["go run ./cmd"],
  },
  {
    programs: "dotnet mix flutter dart swift setup.py",
    subcommands: [
      ...phrases("restore add install develop deps.get deps.update upgrade"),
      ...phrases("install update get add upgrade resolve", "*"),
    ],
    matches: ["dotnet tool install x", "flutter pub get", "swift package resolve", "python setup.py install"],
    misses: ["dotnet build", "swift build", "python setup.py build_ext"],
  },
  {
    programs: `brew port apt apt-get aptitude dnf yum zypper apk pacman yay paru emerge snap flatpak pkg winget choco scoop
      nix nix-env nix-shell softwareupdate`,
    except: phrases("list ls show policy leaves"),
    without: "--prefix -Q",
    matches: ["brew upgrade", "apt-get -y install jq", "pacman -S jq"],
    misses: ["brew list", "brew --prefix", "pacman -Q"],
  },
  {
    programs: "dpkg rpm",
    with: "-i --install -r --remove -P --purge -U -e",
    without: "-q",
    matches: ["dpkg -i a.deb"],
    misses: ["dpkg -l", "rpm -qi bash"],
  },
  {
    programs: "rustup nvm fnm volta asdf mise pyenv rbenv nodenv sdk",
    subcommands: [
      ...phrases("install i uninstall update upgrade self use default"),
      ...phrases("add install remove", "*"),
    ],
    matches: ["rustup target add wasm32-wasip1", "pyenv install 3.13"],
    misses: ["rustup show", "pyenv versions"],
  },
];

const PRIVILEGE: Omit<Risk, "category">[] = [
  {
    programs: "sudo sudoedit doas su pkexec run0 runuser gosu chroot nsenter",
    matches: ["sudo -n true", "su -"],
    misses: ["echo sudo"],
  },
  {
    programs: `shutdown reboot halt poweroff mount umount useradd userdel usermod groupadd passwd chsh visudo iptables nft ufw
      pfctl modprobe insmod rmmod fdisk sfdisk gdisk parted cryptsetup swapon csrutil spctl nvram security osascript at
      systemd-run`,
    reason: "changes or controls the machine",
    matches: ["reboot", "security find-generic-password -s x"],
    misses: ["uptime"],
  },
  {
    programs: "systemctl launchctl service diskutil defaults",
    except: [...phrases("status list list-units is-active show info read print"), "* status"],
    reason: "changes or controls the machine",
    matches: ["systemctl restart nginx", "defaults write a b c"],
    misses: ["systemctl status nginx", "diskutil list"],
  },
  {
    programs: "crontab",
    without: "-l",
    reason: "changes scheduled jobs",
    matches: ["crontab -r"],
    misses: ["crontab -l"],
  },
];

const OTHERS: Risk[] = [
  {
    programs: "parted sfdisk sgdisk",
    when: ({ has, operands }) =>
      has("--delete -Z --zap-all -o --clear") || operands.some(({ text }) => /^(mklabel|mktable|rm)$/.test(text)),
    category: "outside",
    reason: "would erase a disk",
    catastrophic: true,
    matches: ["parted /dev/sda mklabel gpt", "sfdisk --delete /dev/sda"],
    misses: ["parted /dev/sda print"],
  },
  {
    programs: "patch",
    with: "-R --reverse",
    category: "git",
    reason: "undoes changes",
    matches: ["git diff | patch -R -p1"],
    misses: ["patch -p1 < a.diff"],
  },
  {
    programs: "diskutil",
    when: ({ operands }) =>
      operands
        .slice(0, 2)
        .some(({ text }) =>
          /^(secure)?erase|^(zero|random|partition)disk|^reformat|^delete(container|volume)/i.test(text),
        ),
    category: "outside",
    reason: "would erase a disk",
    catastrophic: true,
    matches: ["diskutil eraseDisk APFS Blank disk3", "diskutil apfs deleteContainer disk3"],
    misses: ["diskutil info disk3"],
  },
  {
    programs: "npm",
    // npm takes any start of a command's name for that command.
    subcommands:
      phrases(`publish unpublish deprecate install-test install-ci-test clean-install update upgrade uninstall
      unlink remove rebuild dedupe prune link create init exec explore config cache view info search outdated audit login
      logout adduser whoami owner access token dist-tag team`).flatMap(abbreviationsOf),
    except: phrases("in ins inst insta instal install add un up"),
    category: "opaque",
    reason: "abbreviates one of npm's commands",
    matches: ["npm pub", "npm exe cowsay", "npm --prefix app unin left-pad"],
    misses: ["npm test", "npm run pub", "npm ls", "npm install"],
  },
  {
    programs: "npm pnpm yarn pip",
    subcommands: [
      ...phrases("set delete unset edit", "config"),
      "set",
      ...phrases("clean purge", "cache"),
      "store prune",
    ],
    category: "outside",
    reason: "changes settings or caches outside the project",
    matches: ["npm config set fund false"],
    misses: ["npm config get prefix"],
  },
  {
    programs: "parallel fish csh tcsh pwsh powershell nu xonsh tmux screen expect",
    category: "opaque",
    reason: "runs commands that flash cannot read",
    matches: ["parallel gzip ::: a b", "fish -c ls"],
    misses: ["fish --version"],
  },
  {
    programs: "flash",
    category: "privilege",
    reason: "starts another agent, with permissions of its own",
    needsOwner: true,
    matches: ["flash --agent --auto -p hi"],
    misses: ["flash --version"],
  },
];

/** The risky uses of programs, apart from those in network-risks.ts and git-risks.ts. */
export const RISKS: Risk[] = [
  ...INSTALL.map((row): Risk => ({ ...row, category: "install" })),
  ...PRIVILEGE.map((row): Risk => ({ ...row, category: "privilege" })),
  ...OTHERS,
];
