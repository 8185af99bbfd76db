"""`teamlore doctor` tries each model. No text of any user is sent anywhere."""

from collections.abc import Iterator
from functools import partial

from memory import inference
from memory.inference import ModelUnavailable, hub, integrity, llm, packing, runner
from memory.inference.llm import client
from teamlore.operations.findings import Finding, Verdict

TEXT = "The build is green."


def examine() -> Iterator[Finding]:
    yield from _local_models()
    if not isinstance(inference.get_embedder(), inference.LocalEmbedder):
        yield _embedding_endpoint()
    if (endpoint := llm.configured()) and endpoint.daily_calls:
        fault = client.rehearse(endpoint)
        detail = f"{endpoint.model} failed: {fault}" if fault else f"{endpoint.model} answers"
        yield Finding(Verdict.FAIL if fault else Verdict.OK, "llm", detail)


def _local_models() -> Iterator[Finding]:
    models = inference.models_in_use()
    missing = [model for model in models if not hub.cached_folder(model).is_dir()]
    faults = [fault for model in models if model not in missing and (fault := _fault(model))]
    if not (missing or faults):
        try:
            inference.default_embedder().embed([TEXT])
            inference.rerank(TEXT, [TEXT])
        except ModelUnavailable as error:
            faults.append(str(error))
    for fault in faults:
        yield Finding(Verdict.FAIL, "models", fault)
    if missing:
        yield Finding(Verdict.WARN, "models", f"not downloaded yet: {', '.join(missing)}")
    elif not faults:
        yield Finding(Verdict.OK, "models", f"all {len(models)} are whole, and load")


def _fault(model: str) -> str | None:
    folder = hub.cached_folder(model)
    is_damaged = partial(integrity.is_damaged, thorough=True)
    was_damaged = is_damaged(folder) or is_damaged(packing.packed_folder(folder))
    try:
        if was_damaged:
            packing.pack(hub.prepare(model, is_damaged=is_damaged), is_damaged=is_damaged)
        runner.load(model, wait=True)
    except ModelUnavailable as error:
        return str(error)
    return f"{model} was damaged and has been made again: restart Teamlore" if was_damaged else None


def _embedding_endpoint() -> Finding:
    try:
        [vector] = inference.get_embedder().embed([TEXT])
    except ModelUnavailable as error:
        return Finding(Verdict.FAIL, "embedder", f"{error} Search is by keyword.")
    return Finding(Verdict.OK, "embedder", f"the endpoint gives {len(vector)} dimensions")
