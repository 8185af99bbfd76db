"""The health checks of the models. No user's text is sent anywhere."""

from collections.abc import Iterator
from functools import partial

from memory import inference
from memory.inference import ModelUnavailable, hub, integrity, llm, prepacking, runner
from memory.inference.llm import client
from teamlore.operations.health_result import CheckResult, Status

TEXT = "The build is green."


def run_checks() -> Iterator[CheckResult]:
    yield from _local_models()
    if not isinstance(inference.get_embedder(), inference.LocalEmbedder):
        yield _embedding_endpoint()
    if (endpoint := llm.configured()) and endpoint.daily_calls:
        problem = client.probe(endpoint)
        detail = f"{endpoint.model} failed: {problem}" if problem else f"{endpoint.model} answers"
        yield CheckResult(Status.FAIL if problem else Status.OK, "llm", detail)


def _local_models() -> Iterator[CheckResult]:
    models = inference.models_in_use()
    needed = [*models, hub.vocabulary_model()]
    missing = [model for model in needed if not hub.cached_folder(model).is_dir()]
    problems = [
        problem for model in models if model not in missing and (problem := _problem(model))
    ]
    if not (missing or problems):
        try:
            inference.default_embedder().embed([TEXT])
            inference.rerank(TEXT, [TEXT])
        except ModelUnavailable as error:
            problems.append(str(error))
    for problem in problems:
        yield CheckResult(Status.FAIL, "models", problem)
    if missing:
        yield CheckResult(Status.WARN, "models", f"not downloaded yet: {', '.join(missing)}")
    elif not problems:
        yield CheckResult(Status.OK, "models", f"all {len(models)} are intact and load")


def _problem(model: str) -> str | None:
    folder = hub.cached_folder(model)
    is_damaged = partial(integrity.is_damaged, thorough=True)
    was_damaged = is_damaged(folder) or is_damaged(prepacking.prepacked_folder(folder))
    try:
        if was_damaged:
            prepacking.prepack(hub.prepare(model, is_damaged=is_damaged), is_damaged=is_damaged)
        runner.load(model, wait=True)
    except ModelUnavailable as error:
        return str(error)
    return f"{model} was damaged and has been rebuilt: restart Teamlore" if was_damaged else None


def _embedding_endpoint() -> CheckResult:
    try:
        [vector] = inference.get_embedder().embed([TEXT])
    except ModelUnavailable as error:
        return CheckResult(Status.FAIL, "embedder", f"{error} Search is by keyword.")
    return CheckResult(Status.OK, "embedder", f"the endpoint gives {len(vector)} dimensions")
