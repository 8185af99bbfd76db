from memory.models.briefings import Effect, EffectCount, PinnedQuestion
from memory.models.index import IndexEntry, RuleVectors
from memory.models.jobs import Job, JobMention, JobState
from memory.models.memories import (
    Authority,
    Citation,
    DocumentCitation,
    Edge,
    EdgeType,
    Feedback,
    Memory,
    MemoryPrincipalGrant,
    MemoryTeamGrant,
    Revision,
    Signal,
    Status,
)
from memory.models.notices import AgentSession, HeldMemory, NoticeCount
from memory.models.readings import ExtractionRetry, Reading
from memory.models.receipts import Receipt
from memory.models.repositories import RepositoryScan
from memory.models.sources import Conversation, Document, DocumentFormat, Message, MessageRole
from memory.models.tasks import Claim, ClaimOutcome, TaskNote, TaskState
from memory.models.tidyings import Tidying
from memory.models.traces import Call, Case, Expectation, Trace
from memory.models.usage import LanguageModelUsage
