"""The gate. Every read starts from one of these, so absent and hidden look alike."""

from memory.access.briefings import captured, effect_counts, get_pinned_question, pinned_questions
from memory.access.causes import changed_causes, changed_causes_of
from memory.access.events import events
from memory.access.filters import MemoryFilter, filtered
from memory.access.following import EventRule, Follower, next_events
from memory.access.lookups import memories_by_id, messages_by_id
from memory.access.notices import live_holders, notice_counts
from memory.access.readers import Reader, readers
from memory.access.records import (
    conversation_filter,
    conversations,
    documents,
    find_conversation,
    get_conversation,
    get_document,
    get_memory,
    memories,
    memory_filter,
    messages,
    require_own_subject,
    require_role,
    revisions,
    revisions_of,
    same_audience,
    skill_versions,
)
from memory.access.relations import citations, document_citations, document_citations_of, edges
from memory.access.rights import EffectivePermissions, effective_permissions, role_on
from memory.access.scopes import ScopeFilter, get_scope, scope_filter
from memory.access.subjects import about_conversation, with_labelled_subject
from memory.access.traces import cases, get_case, get_trace, oldest_trace_kept, traces
