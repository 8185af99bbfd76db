"""The models are real, but a test process runs each of them only once on the same input.

Many tests store the same few sentences, and a model always gives the same output for them.
"""

import threading
from collections import OrderedDict

import onnxruntime
import pytest

KEPT_FOR_EACH_MODEL = 2000


@pytest.fixture(scope="session", autouse=True)
def cached_model_outputs():
    run = onnxruntime.InferenceSession.run
    lock = threading.Lock()

    def run_once(session, names, feed):
        # Token ids count by value. An adapter's weights are large, so they count by identity.
        inputs = [
            (name, array.shape, array.tobytes() if array.dtype.kind == "i" else id(array))
            for name, array in feed.items()
        ]
        key = (repr(names), *inputs)
        kept = vars(session).setdefault("kept_outputs", OrderedDict())
        if (found := kept.get(key)) is None:
            # Keeping the feed stops another array from getting the same id.
            found = run(session, names, feed), feed
            with lock:
                kept[key] = found
                if len(kept) > KEPT_FOR_EACH_MODEL:
                    kept.popitem(last=False)
        return [output.copy() for output in found[0]]

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(onnxruntime.InferenceSession, "run", run_once)
        yield
