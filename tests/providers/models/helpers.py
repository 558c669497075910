"""A model hub on loopback, and a Llama small enough to make in a moment."""

import hashlib
import json
import random
import struct
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

WIDTH, HEADS, VOCABULARY = 64, 4, 256


def tiny_weights(tokens=VOCABULARY + 1):
    """Name to (shape, values), all of them exact in bfloat16."""
    shapes = {"model.embed_tokens": (tokens, WIDTH), "model.norm": (WIDTH,)}
    for name in "input_layernorm", "post_attention_layernorm":
        shapes[f"model.layers.0.{name}"] = (WIDTH,)
    for name in "self_attn.q", "self_attn.o", "mlp.gate", "mlp.up", "mlp.down":
        shapes[f"model.layers.0.{name}_proj"] = (WIDTH, WIDTH)
    for name in "self_attn.k", "self_attn.v":
        shapes[f"model.layers.0.{name}_proj"] = (WIDTH // 2, WIDTH)
    chance = random.Random(1)
    return {
        f"{name}.weight": (
            shape,
            [chance.randint(-64, 64) / 64 for _ in range(shape[0] * WIDTH ** (len(shape) - 1))],
        )
        for name, shape in shapes.items()
    }


def safetensors(weights):
    header, data = {"__metadata__": {}}, b""
    for name, (shape, values) in weights.items():
        raw = b"".join(struct.pack("<f", value)[2:] for value in values)
        offsets = [len(data), len(data) + len(raw)]
        header[name] = {"dtype": "BF16", "shape": shape, "data_offsets": offsets}
        data += raw
    text = json.dumps(header).encode()
    return struct.pack("<Q", len(text)) + text + data


def tiny_llama(**settings):
    """File name to content. Its weights are random, so it makes random choices."""
    printable = [*range(33, 127), *range(161, 173), *range(174, 256)]
    alphabet = printable + list(range(256, 256 + VOCABULARY - len(printable)))
    config = {
        "model_type": "llama",
        "num_hidden_layers": 1,
        "max_position_embeddings": 4096,
        "hidden_size": WIDTH,
        "intermediate_size": WIDTH,
        "num_attention_heads": HEADS,
        "num_key_value_heads": HEADS // 2,
        "rms_norm_eps": 1e-5,
        "vocab_size": VOCABULARY + 1,
    }
    vocab = {chr(code): index for index, code in enumerate(alphabet)} | {"ab": VOCABULARY}
    tokenizer = {
        "pre_tokenizer": {"type": "ByteLevel"},
        "model": {"type": "BPE", "vocab": vocab, "merges": [["a", "b"]]},
    }
    return {
        "config.json": json.dumps(config | settings).encode(),
        "tokenizer.json": json.dumps(tokenizer).encode(),
        "tokenizer_config.json": json.dumps({"bos_token": "~", "eos_token": "~"}).encode(),
        "model.safetensors": safetensors(tiny_weights()),
    }


def tiny_sentencepiece_llama():
    """Its tokeniser is laid out as TinyLlama's is."""
    pieces = ["<unk>", "<s>", "</s>", *(f"<0x{byte:02X}>" for byte in range(256))]
    pieces += ["▁", "a", "b", "c", "ab", "bc", "▁a"]
    steps = [{"type": "Prepend", "prepend": "▁"}, {"type": "Replace", "content": "▁"}]
    tokenizer = {
        "added_tokens": [{"id": n, "content": pieces[n], "special": True} for n in range(3)],
        "normalizer": {"type": "Sequence", "normalizers": steps},
        "pre_tokenizer": None,
        "model": {
            "type": "BPE",
            "byte_fallback": True,
            "vocab": {piece: index for index, piece in enumerate(pieces)},
            "merges": ["b c", "a b", "▁ a"],
        },
    }
    return tiny_llama(vocab_size=len(pieces)) | {
        "tokenizer.json": json.dumps(tokenizer).encode(),
        "tokenizer_config.json": json.dumps({"bos_token": "<s>", "eos_token": "</s>"}).encode(),
        "model.safetensors": safetensors(tiny_weights(len(pieces))),
    }


def save(files, folder):
    folder.mkdir()
    for name, content in files.items():
        (folder / name).write_bytes(content)
    return folder


class Hub(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.repos = {}
        self.downloads = []
        """The file and the first byte of each."""
        self.tamper = lambda name, body: body
        self.serves_ranges = True


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        repo, _, rest = self.path.removeprefix("/api/models").strip("/").partition("/resolve/")
        if (files := self.server.repos.get(repo)) is None:
            return self.send_error(401)
        commit = hashlib.sha1(b"".join(files.values())).hexdigest()
        if not rest:
            info = {"id": repo, "sha": commit, "siblings": [{"rfilename": f} for f in files]}
            return self._reply(200, json.dumps(info).encode(), {})
        name = rest.partition("/")[2]
        headers = {"ETag": hashlib.sha256(files[name]).hexdigest(), "X-Repo-Commit": commit}
        first = int(self.headers.get("Range", "bytes=0-")[6:-1]) if self.server.serves_ranges else 0
        if self.command == "GET":
            self.server.downloads.append((name, first))
        return self._reply(206 if first else 200, files[name][first:], headers, name)

    do_HEAD = do_GET

    def _reply(self, status, body, headers, name=None):
        self.send_response(status)
        for header in {**headers, "Content-Length": len(body)}.items():
            self.send_header(*header)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(self.server.tamper(name, body) if name else body)

    def log_message(self, *_):
        pass


def quietly(stage, done, total):
    pass
