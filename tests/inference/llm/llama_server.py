"""A real llama.cpp server with a tiny model. Both are fetched once and cached."""

import json
import re
import secrets
import tempfile
from contextlib import contextmanager
from pathlib import Path

import gguf
import httpx
import numpy as np
import safetensors
from filelock import FileLock
from huggingface_hub import hf_hub_download

from memory.inference.config import model_cache
from teamlore.embedded import binaries
from teamlore.embedded.supervisor import Program, Supervisor

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
REVISION = "12fd25f77366fa6b3b4b768ec3050bf629380bac"
CONTEXT_TOKENS = 4096


@contextmanager
def running():
    """Yields the URL of its OpenAI routes, and the key that they need."""
    prefix = binaries.cache_path() / "llama.cpp"
    binaries.install(prefix, ["llama.cpp * cpu*"], "llama.cpp")
    key = secrets.token_hex(8)
    scratch = Path(tempfile.mkdtemp(prefix="teamlore-llama-"))
    options = f"--host 127.0.0.1 --port 0 --api-key {key} --parallel 1 --threads 1 --no-webui"
    command = [prefix / "bin" / "llama-server", "--model", model_file(), *options.split()]
    command += ["--ctx-size", str(CONTEXT_TOKENS)]
    log = scratch / "log"

    def address():
        found = re.search(
            r"listening on (http://127\.0\.0\.1:\d+)", log.read_text(errors="replace")
        )
        return found and found[1]

    def ready():
        return address() and httpx.get(f"{address()}/health", trust_env=False).is_success

    with Supervisor(remove=[scratch]) as supervisor:
        supervisor.start(Program(name="llama.cpp", command=command, log=log))
        supervisor.wait_until("llama.cpp", ready, seconds=120)
        yield f"{address()}/v1", key


def model_file():
    target = model_cache() / f"{Path(MODEL).name}-{REVISION[:12]}.gguf"
    target.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{target}.lock"):
        if not target.exists():
            _convert(target.with_suffix(".part"))
            target.with_suffix(".part").rename(target)
    return target


def _fetch(name):
    return Path(hf_hub_download(MODEL, name, revision=REVISION)).read_bytes()


def _convert(target):
    config = json.loads(_fetch("config.json"))
    writer = gguf.GGUFWriter(target, "llama")
    _add_shape(writer, config)
    _add_vocabulary(writer, config)
    _add_weights(writer, config)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def _add_shape(writer, config):
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])


def _add_vocabulary(writer, config):
    tokenizer = json.loads(_fetch("tokenizer.json"))
    vocabulary = tokenizer["model"]["vocab"]
    tokens = sorted(vocabulary, key=vocabulary.get)
    special = {token["content"] for token in tokenizer["added_tokens"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types(
        [gguf.TokenType.CONTROL if token in special else gguf.TokenType.NORMAL for token in tokens]
    )
    writer.add_token_merges(tokenizer["model"]["merges"])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
    writer.add_chat_template(json.loads(_fetch("tokenizer_config.json"))["chat_template"])


def _add_weights(writer, config):
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    eight_bit = gguf.GGMLQuantizationType.Q8_0
    for name, stored in safetensors.deserialize(_fetch("model.safetensors")):
        # A bfloat16 is the upper half of a float32.
        widened = np.frombuffer(stored["data"], np.uint16).astype(np.uint32) << 16
        weights = widened.view(np.float32).reshape(stored["shape"])
        if count := heads.get(name.split(".")[-2]):
            # The hub keeps each head's rotary pairs in two halves; llama.cpp wants them adjacent.
            halves = weights.reshape(count, 2, -1, weights.shape[1])
            weights = halves.swapaxes(1, 2).reshape(weights.shape)
        target = names.get_name(name, try_suffixes=[".weight"])
        if weights.ndim == 1:
            writer.add_tensor(target, weights)
        else:
            writer.add_tensor(target, gguf.quantize(weights, eight_bit), raw_dtype=eight_bit)
