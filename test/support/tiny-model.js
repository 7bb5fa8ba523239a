// A 1 MB model whose weights spell out a script, so that a real llama-server can be the other end of the wire with
// nothing downloaded. Validation, templating, call parsing, streaming and errors are all the server's own.
//
//   after a user message:  calls read_file {"path": "notes.txt"}
//   after a tool result:   says "I have read the notes."
//
// A token is about one byte, so a prompt takes four times its usual share of the window.

const [NORMAL, UNKNOWN, CONTROL, USER_DEFINED, BYTE] = [1, 2, 3, 4, 6];
const END = "<|im_end|>";
const AFTER_USER = `${END}\n<|im_start|>assistant\n`;
const CALL = [
  "<tool_call>\n",
  '{"name": "read_',
  'file", "arguments": ',
  '{"path": "no',
  'tes.txt"}}',
  "\n</tool_call>",
];
const CHAINS = [
  [AFTER_USER, ...CALL, END],
  [`</tool_response>${AFTER_USER}`, "I have", " read", " the notes.", END],
];

const TEMPLATE = String.raw`
{%- if tools %}{{- '<|im_start|>system\nTools:\n' }}{%- for t in tools %}{{- t | tojson }}{{- '\n' }}{%- endfor %}{{- '<|im_end|>\n' }}{%- endif %}
{%- for m in messages %}
{%- if m.role == 'tool' %}{{- '<|im_start|>user\n<tool_response>' + m.content + '</tool_response><|im_end|>\n' }}
{%- else %}{{- '<|im_start|>' + m.role + '\n' }}{%- if m.content %}{{- m.content }}{%- endif %}
{%- for c in m.tool_calls or [] %}{{- '<tool_call>\n{"name": "' + c.function.name + '", "arguments": ' }}{{- c.function.arguments | tojson }}{{- '}\n</tool_call>' }}{%- endfor %}
{{- '<|im_end|>\n' }}{%- endif %}
{%- endfor %}
{%- if add_generation_prompt %}{{- '<|im_start|>assistant\n' }}{%- endif %}`;

const WIDTH = 320;

function vocabulary() {
  const kinds = new Map(Object.entries({ "<unk>": UNKNOWN, "<s>": CONTROL, [END]: CONTROL, "<|im_start|>": CONTROL }));
  kinds.set(" ", NORMAL);
  for (let byte = 0; byte < 256; byte++) kinds.set(`<0x${byte.toString(16).toUpperCase().padStart(2, "0")}>`, BYTE);
  for (const [start, ...rest] of CHAINS) {
    kinds.set(start, USER_DEFINED);
    for (const piece of rest) if (!kinds.has(piece)) kinds.set(piece, NORMAL);
  }
  return kinds;
}

/** Embeddings are one-hot and the only layer adds nothing, so the output matrix is a table of what follows what. */
function tensorsFor(pieces) {
  const tensor = (...shape) => ({ shape, data: new Float32Array(shape.reduce((a, b) => a * b)) });
  const ones = () => ({ shape: [WIDTH], data: new Float32Array(WIDTH).fill(1) });
  const [embedding, output] = [tensor(WIDTH, pieces.length), tensor(WIDTH, pieces.length)];
  for (const id of pieces.keys()) {
    embedding.data[id * WIDTH + id] = 1;
    output.data[pieces.indexOf(END) * WIDTH + id] = 2;
  }
  for (const chain of CHAINS) {
    const ids = chain.map((piece) => pieces.indexOf(piece));
    for (let i = 1; i < ids.length; i++) output.data[ids[i] * WIDTH + ids[i - 1]] = 5;
  }
  return Object.entries({
    token_embd: embedding,
    output,
    output_norm: ones(),
    "blk.0.attn_norm": ones(),
    "blk.0.ffn_norm": ones(),
    "blk.0.attn_q": tensor(WIDTH, 64),
    "blk.0.attn_k": tensor(WIDTH, 64),
    "blk.0.attn_v": tensor(WIDTH, 64),
    "blk.0.attn_output": tensor(64, WIDTH),
    "blk.0.ffn_gate": tensor(WIDTH, 32),
    "blk.0.ffn_up": tensor(WIDTH, 32),
    "blk.0.ffn_down": tensor(32, WIDTH),
  });
}

const u32 = (n) => Buffer.from(Uint32Array.of(n).buffer);
const f32 = (n) => Buffer.from(Float32Array.of(n).buffer);
const u64 = (n) => Buffer.from(BigUint64Array.of(BigInt(n)).buffer);
const string = (text) => Buffer.concat([u64(Buffer.byteLength(text)), Buffer.from(text)]);

function metadataFor(kinds) {
  const pieces = [...kinds.keys()];
  const int = (n) => [u32(4), u32(n)];
  const text = (value) => [u32(8), string(value)];
  const no = [u32(7), Buffer.of(0)];
  const list = (type, items) => [u32(9), u32(type), u64(items.length), ...items];
  const spelled = pieces.map((piece) => string(kinds.get(piece) === NORMAL ? piece.replaceAll(" ", "▁") : piece));
  return Object.entries({
    "general.architecture": text("llama"),
    "general.name": text("tiny"),
    "llama.context_length": int(131_072),
    "llama.embedding_length": int(WIDTH),
    "llama.block_count": int(1),
    "llama.feed_forward_length": int(32),
    "llama.attention.head_count": int(1),
    "llama.attention.head_count_kv": int(1),
    "llama.attention.key_length": int(64),
    "llama.attention.value_length": int(64),
    "llama.rope.dimension_count": int(64),
    "llama.attention.layer_norm_rms_epsilon": [u32(6), f32(1e-5)],
    "tokenizer.ggml.model": text("llama"),
    "tokenizer.ggml.tokens": list(8, spelled),
    "tokenizer.ggml.scores": list(6, Array(pieces.length).fill(f32(0))),
    "tokenizer.ggml.token_type": list(5, [...kinds.values()].map(u32)),
    "tokenizer.ggml.bos_token_id": int(pieces.indexOf("<s>")),
    "tokenizer.ggml.eos_token_id": int(pieces.indexOf(END)),
    "tokenizer.ggml.add_bos_token": no,
    "tokenizer.ggml.add_space_prefix": no,
    "tokenizer.chat_template": text(TEMPLATE),
  });
}

/** The bytes of the GGUF file. */
export function tinyModel() {
  const kinds = vocabulary();
  const [metadata, tensors] = [metadataFor(kinds), tensorsFor([...kinds.keys()])];
  const fields = [Buffer.from("GGUF"), u32(3), u64(tensors.length), u64(metadata.length)];
  for (const [key, value] of metadata) fields.push(string(key), ...value);
  let offset = 0;
  for (const [name, { shape, data }] of tensors) {
    fields.push(string(`${name}.weight`), u32(shape.length), ...shape.map(u64), u32(0), u64(offset));
    offset += data.byteLength;
  }
  const header = Buffer.concat(fields);
  const padding = Buffer.alloc((32 - (header.length % 32)) % 32);
  return Buffer.concat([header, padding, ...tensors.map(([, { data }]) => Buffer.from(data.buffer))]);
}
