"""Opens an ONNX session from prepacked weights, which are already laid out for this processor.

onnxruntime otherwise prepacks them in each process's own memory. A saved copy is memory-mapped:
the web server and the worker share it, and a model loads in a fifth of the time.
"""

import hashlib
import logging
import os
import platform
import shutil
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

from filelock import FileLock

from memory.inference import integrity
from memory.inference.hub import ModelUnavailable

logger = logging.getLogger(__name__)

# onnxruntime would otherwise report to its makers, from a thread of its own.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

GRAPH = "model.onnx"
SAVE_OPTIONS = {
    "session.optimized_model_external_initializers_file_name": "model.weights",
    "session.optimized_model_external_initializers_min_size_in_bytes": "1024",
    "session.save_external_prepacked_constant_initializers": "1",
}


def open_session(folder: Path) -> Any:
    packed = prepack(folder)
    try:
        return _session(packed / GRAPH, _options())
    except ModelUnavailable:
        if packed == folder or not integrity.may_be_damaged(packed):
            raise
    return _session(prepack(folder, is_damaged=integrity.may_be_damaged) / GRAPH, _options())


def prepacked_folder(folder: Path) -> Path:
    return folder / f"packed-{_machine()}"


def prepack(folder: Path, *, is_damaged: Callable[[Path], bool] = integrity.is_damaged) -> Path:
    """Build the prepacked copy if it is missing or damaged. Returns it, or `folder` on failure."""
    target = prepacked_folder(folder)
    if target.is_dir() and not is_damaged(target):
        return target
    try:
        with FileLock(f"{target}.lock"):
            if target.is_dir() and is_damaged(target):
                logger.warning("The prepacked model in %s is damaged: rebuilding it.", folder)
                shutil.rmtree(target)
            if not target.is_dir():
                _write(folder / GRAPH, target)
    except (OSError, ModelUnavailable) as error:  # A read-only cache, or an unsavable graph.
        logger.info("The model in %s is not prepacked: %s", folder, type(error).__name__)
        return folder
    return target


def _write(graph: Path, target: Path) -> None:
    # A fixed name, so that the leftovers of an interrupted attempt are overwritten.
    draft = target.with_suffix(".new")
    draft.mkdir(exist_ok=True)
    try:
        options = _options()
        options.optimized_model_filepath = str(draft / GRAPH)
        for name, value in SAVE_OPTIONS.items():
            options.add_session_config_entry(name, value)
        _session(graph, options)
        # Only a copy that loads is kept.
        _session(draft / GRAPH, _options())
        integrity.write_checksums(draft)
        draft.rename(target)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


@cache
def _machine() -> str:
    """The layout depends on the runtime's version and the processor's instructions."""
    features = [metadata.version("onnxruntime"), platform.machine()]
    with suppress(OSError), Path("/proc/cpuinfo").open() as lines:
        features.append(next((x for x in lines if x.startswith(("flags", "Features"))), ""))
    return hashlib.sha256(" ".join(features).encode()).hexdigest()[:12]


def _options() -> Any:
    # Imported here so that a process that runs no model does not load the runtime.
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.enable_mem_pattern = False
    # An arena keeps the memory of the longest input for ever, and gains no speed here.
    options.enable_cpu_mem_arena = False
    options.log_severity_level = 3
    # Processors without VNNI would otherwise overflow on full-range int8 weights.
    options.add_session_config_entry("session.x64quantprecision", "1")
    return options


def _session(graph: Path, options: Any) -> Any:
    import onnxruntime

    try:
        return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
    except Exception as error:  # onnxruntime's errors have no public class or common base.
        raise ModelUnavailable(f"The model in {graph.parent} cannot be loaded.") from error
