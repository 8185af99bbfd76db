"""Shares the threads that send deliveries among organisations."""

import threading
from collections import Counter
from uuid import UUID


class SharedThreads:
    """The last quarter are kept for organisations that have none, so none can take them all."""

    def __init__(self, count: int) -> None:
        self._count = count
        self._taken: Counter[UUID] = Counter()
        self._lock = threading.Lock()

    def take(self, organisation_id: UUID) -> bool:
        with self._lock:
            kept = self._count // 4 if self._taken[organisation_id] else 0
            if self._count - self._taken.total() <= kept:
                return False
            self._taken[organisation_id] += 1
            return True

    def give_back(self, organisation_id: UUID) -> None:
        with self._lock:
            self._taken -= Counter([organisation_id])
