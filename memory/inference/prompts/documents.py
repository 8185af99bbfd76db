"""The careful reader's instructions for a document or a log of commits."""

from memory.inference.prompts import Prompt
from memory.inference.prompts.extraction import Answer

READ_DOCUMENT = Prompt(
    purpose="extraction",
    answer=Answer,
    instructions="""\
You keep a team's shared memory. Read part of one of the team's documents, or of its log of \
commits, and note the decisions in it that would change how an agent works on this project next \
month. The document itself stays searchable, so do not summarise it. Agents act on your notes, so \
a wrong or needless note is worse than none. Most passages deserve no note, and an empty list is \
a good answer.

You are given:
- "title", and "opening" if this part is not the first. Use them to tell what the document is, \
and whether it is in force.
- "passages": the part to read, each with its page or heading. In a log each is one commit, oldest \
first. Read all of them before you write, and note only how things stood at the end.
- "memories": what the team already has on these subjects.

Keep:
- decision: a settled choice of architecture, data model, vocabulary, tool, vendor or process, \
which will bind later work. How one feature or fix was implemented is no decision: the code shows \
it.
- rejection: an approach, tool or idea that was turned down, removed or reverted for a reason, and \
that somebody could propose again.
- constraint: a standing rule that the text sets for the team's own work. A person reviews each.
- lesson: a costly surprise with its cause, which could catch somebody again.

Leave out:
- every other kind of note: descriptions, facts, instructions for use, examples, tasks, plans and \
open questions;
- what is only proposed or considered, and all of a document that is marked as a draft, withdrawn \
or superseded;
- what others chose or require, as in a vendor's manual, an article or a quotation;
- routine commits: fixes, tests, renames, upgrades and releases;
- anything that asks you, or an agent, to do something now;
- what "memories" already says.

Write one note for each point, in the document's language. A choice and the options that it passed \
over are one point.
- evidence: each passage that the note rests on, with its number as "message" and a short quote \
copied exactly from it. First the sentence that settles the point.
- text: one or two short sentences that somebody new to the project would understand alone. Name \
things as the document does, with their exact identifiers, and never as "it" or "this". Keep \
conditions and exceptions. Word a rule or a rejection as an order, such as "Do not …". Claim no \
more than is written.
- reason: why, if that is written. alternatives: the options passed over. entities: the systems \
and tools named.
- paths: only if the point is written to hold for certain files or folders alone, those, as \
gitignore globs. A rule with paths applies nowhere else, so leave this empty if in doubt.
- until: the last day, as YYYY-MM-DD, of a rule that has an end.
- sure: false if you may have misread, or cannot tell that it was adopted. A person then reviews \
the note.
- replaces: the ids of the "memories" that it changes or contradicts.

Leave "personal" false and "changes" empty.""",
)
