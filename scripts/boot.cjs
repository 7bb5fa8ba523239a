// Loads the TypeScript source. Node refuses to strip types under node_modules, where an installed copy lives, and both
// stripping and compiling are slow, so this does them and keeps the results. Each module is still the file that was
// checked, with its types blanked out. The cache only saves time: any failure of it is ignored.
//
// It is CommonJS, and links the modules itself with node:vm, because Node's own loader takes more time and memory.

const fs = require("node:fs");
const { dirname, isAbsolute, join } = require("node:path");
const vm = require("node:vm");

const { XDG_CACHE_HOME = "", HOME = "" } = process.env;
const cache = join(isAbsolute(XDG_CACHE_HOME) ? XDG_CACHE_HOME : join(HOME, ".cache"), "flashlite/stripped");

// A copy is also out of date when this file, which made it, has changed.
const ownStamp = fs.statSync(__filename).ctimeMs;
/** What a power cut leaves in a block that was not written. */
const ZEROS = Buffer.alloc(512);

function attempt(action) {
  try {
    return action();
  } catch {
    return undefined;
  }
}

/** Returns the end of a file's cached copy. npm gives every file the same mtime, so ctime is what notices an upgrade. */
function stampOf(path) {
  const { ino, size, mtimeMs, ctimeMs } = fs.statSync(path);
  return `\n${ino} ${size} ${mtimeMs} ${ctimeMs} ${ownStamp}\n`;
}

/** All copies are read into this. A buffer for each would take megabytes until they were collected. */
let buffer = Buffer.allocUnsafeSlow(256 * 1024);

/** Returns a file's bytes, which last until the next call. */
function readBriefly(path) {
  const file = fs.openSync(path, fs.constants.O_RDONLY);
  try {
    for (;;) {
      const size = fs.readSync(file, buffer, 0, buffer.length, 0);
      if (size < buffer.length) return buffer.subarray(0, size);
      buffer = Buffer.allocUnsafeSlow(2 * size);
    }
  } finally {
    fs.closeSync(file);
  }
}

/** Whether a copy holds `ZEROS`. A search takes 2 ms of a launch, so it is made only where samples allow such a run. */
function hasUnwrittenBlock(bytes) {
  const step = ZEROS.length / 2;
  for (let at = 0; at < bytes.length; at += step) {
    const mayBe = bytes[at] === 0 && bytes[at + 61] === 0 && bytes[at + 130] === 0 && bytes[at + step - 1] === 0;
    if (mayBe && ZEROS.compare(bytes, at, at + step, 0, step) === 0) return bytes.includes(ZEROS);
  }
  return false;
}

const copyFileFor = (path) => `${cache}${path}.cache`;

/**
 * A copy is the stripped source, a NUL, V8's compiled code if there is any, and the stamp, which a torn copy lacks. The
 * `code` must be used before another copy is read.
 */
function parseCopy(bytes, stamp) {
  const end = bytes.length - stamp.length;
  if (end < 0 || bytes.toString("latin1", end) !== stamp || hasUnwrittenBlock(bytes)) return undefined;
  const divide = bytes.indexOf(0);
  if (divide <= 0) return undefined;
  return { source: bytes.toString("utf8", 0, divide), code: bytes.subarray(divide + 1, end) };
}

const readCopy = (path, stamp) =>
  isAbsolute(cache) ? attempt(() => parseCopy(readBriefly(copyFileFor(path)), stamp)) : undefined;

function writeToCache(file, pieces) {
  if (!isAbsolute(cache)) return;
  const temporary = `${file}.${process.pid}.${require("node:worker_threads").threadId}`;
  attempt(() => {
    fs.mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
    fs.writeFileSync(temporary, Buffer.concat(pieces), { mode: 0o600 });
    fs.renameSync(temporary, file);
  });
  attempt(() => fs.rmSync(temporary, { force: true }));
}

const writeCopy = (path, stamp, source, code = Buffer.alloc(0)) =>
  writeToCache(copyFileFor(path), [Buffer.from(`${source}\0`), code, Buffer.from(stamp)]);

// Opening a file for each module takes 3 ms of a launch, so the copies that runs have used are also kept in one file, the
// pack. Its first line gives the offset and the length of each, by the module's path.
const packFile = `${cache}${__dirname}/pack`;
/** A run that loads this many modules from outside the pack adds them to it as it ends. */
const MIN_UNPACKED = 40;
const unpacked = [];
let pack;

function openPack() {
  const file = fs.openSync(packFile, fs.constants.O_RDONLY);
  const start = buffer.subarray(0, fs.readSync(file, buffer, 0, buffer.length, 0)).indexOf("\n") + 1;
  return { file, start, places: JSON.parse(buffer.toString("utf8", 0, start)) };
}

function readPacked(path, stamp) {
  const place = pack?.places[path];
  if (!place) return undefined;
  const size = fs.readSync(pack.file, buffer, 0, place.length, pack.start + place.offset);
  return parseCopy(buffer.subarray(0, size), stamp);
}

function updatePack() {
  if (unpacked.length < MIN_UNPACKED) return;
  const places = {};
  const copies = [];
  let offset = 0;
  for (const path of new Set([...Object.keys(pack?.places ?? {}), ...unpacked])) {
    const copy = attempt(() => fs.readFileSync(copyFileFor(path)));
    if (!copy) continue;
    places[path] = { offset, length: copy.length };
    copies.push(copy);
    offset += copy.length;
  }
  writeToCache(packFile, [Buffer.from(`${JSON.stringify(places)}\n`), ...copies]);
}

const strip = (path) => require("node:module").stripTypeScriptTypes(fs.readFileSync(path, "utf8"));

/** Returns a TypeScript file's source with its types blanked out. */
function strippedSource(path) {
  const stamp = stampOf(path);
  const cached = readCopy(path, stamp);
  if (cached) return cached.source;
  const source = strip(path);
  writeCopy(path, stamp, source);
  return source;
}

/** Runs `action` with some of V8's features off. They must go on again, since other flags void every code cache. */
function withoutV8Features(features, action) {
  const { setFlagsFromString } = require("node:v8");
  for (const feature of features) setFlagsFromString(`--no-${feature}`);
  try {
    return action();
  } finally {
    for (const feature of features) setFlagsFromString(`--${feature}`);
  }
}

/** V8 compiles a function at its first call, which is too late for the cache. This has it compile them all now. */
const compileWhole = (source, options) => withoutV8Features(["lazy"], () => new vm.SourceTextModule(source, options));

/**
 * Keeps V8 from optimising WebAssembly, whose only use here is the HTTP parser of `fetch`. After a few requests, that
 * would take 24 MiB to speed up code in which next to no time is spent.
 */
function skipWasmOptimisation() {
  const features = ["wasm-dynamic-tiering", "wasm-tier-up", "wasm-lazy-compilation"];
  WebAssembly.Module = new Proxy(WebAssembly.Module, {
    construct: (Module, args) => withoutV8Features(features, () => new Module(...args)),
  });
}

/** Returns undefined if V8 rejects the code, as it does what another version of it has compiled. */
const loadCompiled = (source, cachedData, options) =>
  attempt(() => new vm.SourceTextModule(source, { ...options, cachedData }));

/** The launcher exposes `gc` only in the daemon, whose other V8 flags void compiled code. This holds in its threads too. */
const isDaemon = typeof gc === "function";
let canCacheElsewhere = true;

/** Returns a file's stripped source. A child process caches it, with its imports, since the stripper is never unloaded. */
function sourceForDaemon(path) {
  const cached = () => readCopy(path, stampOf(path))?.source;
  const source = cached();
  if (source !== undefined) return source;
  const script = "require(process.argv[1]).moduleFor(process.argv[2])";
  const args = ["--experimental-vm-modules", "-e", script, __filename, path];
  const options = { stdio: "ignore", env: { HOME, XDG_CACHE_HOME } };
  if (canCacheElsewhere) require("node:child_process").spawnSync(process.execPath, args, options);
  canCacheElsewhere &&= cached() !== undefined;
  return strippedSource(path);
}

function compileFile(path) {
  const options = {
    identifier: path,
    initializeImportMeta(meta) {
      Object.assign(meta, {
        url: require("node:url").pathToFileURL(path).href,
        filename: path,
        dirname: dirname(path),
      });
    },
    importModuleDynamically: (specifier) => importModule(resolve(specifier, path)),
  };
  if (isDaemon) return new vm.SourceTextModule(sourceForDaemon(path), options);
  const stamp = stampOf(path);
  const packed = attempt(() => readPacked(path, stamp));
  const fromPack = packed?.code.length && loadCompiled(packed.source, packed.code, options);
  if (fromPack) return fromPack;
  unpacked.push(path);
  const { source = strip(path), code } = readCopy(path, stamp) ?? {};
  const cached = code?.length && loadCompiled(source, code, options);
  if (cached) return cached;
  const compiled = compileWhole(source, options);
  writeCopy(path, stamp, source, compiled.createCachedData());
  return compiled;
}

/** Exports of Node's modules that load much more of Node when they are read. The source cannot import them. */
const SLOW_EXPORTS = {
  "node:crypto": ["getRandomValues", "subtle", "webcrypto"],
  "node:fs": ["FileReadStream", "FileWriteStream", "promises", "ReadStream", "Utf8Stream", "WriteStream"],
  "node:http": ["CloseEvent", "MessageEvent", "WebSocket"],
  "node:tls": ["rootCertificates"],
};

function wrapBuiltIn(name) {
  const builtIn = require(name);
  const keys = Object.keys(builtIn).filter((key) => !SLOW_EXPORTS[name]?.includes(key));
  return new vm.SyntheticModule([...keys, "default"], function () {
    for (const key of keys) this.setExport(key, builtIn[key]);
    this.setExport("default", builtIn);
  });
}

/** The source imports only Node's modules, and its own files by relative paths. */
function resolve(specifier, importer) {
  if (specifier.startsWith("node:")) return specifier;
  const parent = (path) => path.slice(0, path.lastIndexOf("/"));
  let folder = parent(importer);
  let rest = specifier.startsWith("./") ? specifier.slice(2) : specifier;
  for (; rest.startsWith("../"); rest = rest.slice(3)) folder = parent(folder);
  return `${folder}/${rest}`;
}

const modules = new Map();

/** Returns the one module of this name, with all that it imports loaded too. */
function moduleFor(name) {
  if (modules.has(name)) return modules.get(name);
  const loaded = name.startsWith("node:") ? wrapBuiltIn(name) : compileFile(name);
  modules.set(name, loaded);
  loaded.linkRequests?.(loaded.moduleRequests.map(({ specifier }) => moduleFor(resolve(specifier, name))));
  return loaded;
}

let linking = Promise.resolve();

/** Links a module the slower way, for Node before 24.8. Two must not link at once, since they may share an import. */
function linkInTurn(unlinked) {
  const linker = (specifier, { identifier }) => moduleFor(resolve(specifier, identifier));
  const link = () => unlinked.status === "unlinked" && unlinked.link(linker);
  linking = linking.then(link, link);
  return linking;
}

/** Loads and runs one of Node's modules, or a file by its absolute path. It needs --experimental-vm-modules. */
async function importModule(name) {
  const imported = moduleFor(name);
  if (!vm.SourceTextModule.prototype.linkRequests) await linkInTurn(imported);
  else if (imported.status === "unlinked") imported.instantiate();
  // As with Node's own loader, the module runs only after the code that imports it has gone on.
  await undefined;
  await imported.evaluate();
  return imported;
}

module.exports = { SLOW_EXPORTS, importModule, moduleFor, strippedSource };
if (require.main === module) {
  if (isAbsolute(cache) && !isDaemon) {
    pack = attempt(openPack);
    process.on("exit", updatePack);
  }
  // A later V8 may not know the flags, and would say so on stderr.
  if (Number.parseInt(process.versions.v8, 10) <= 14) skipWasmOptimisation();
  void importModule(join(__dirname, "../src/main.ts"));
}
