"""Search: an answer, and the hits with the reasons for each."""

from urllib.parse import urlencode

from django import forms

from dashboard.choices import KINDS, held_scopes, may_change
from dashboard.forms import Day, Form, Hidden, Line, Select
from dashboard.pages import Context, Outcome, action
from dashboard.views.briefings import pin
from dashboard.views.tidying import TidyActions
from lorecore.errors import Problem
from memory.ask.answer import Answer
from memory.ask.question import LONGEST_QUESTION, is_question
from memory.ask.service import ask
from memory.models import Memory
from memory.search.service import recall
from memory.write import questions

# How many hits are shown at first, and after each "Show more".
HIT_COUNTS = (30, 200, 1_000)
SOURCES = [("memory", "Memories"), ("message", "Messages"), ("document", "Documents")]


class SearchForm(Form):
    use_required_attribute = False
    q = Line("Search for", required=False, widget=forms.SearchInput)
    scope = Select(held_scopes, blank="Everywhere", label="Where", required=False)
    source = forms.ChoiceField(label="In", choices=[("", "Everything"), *SOURCES], required=False)
    kind = forms.ChoiceField(choices=[("", "Any"), *KINDS], required=False)
    since = Day("From")
    until = Day("To", end=True)
    as_of = Day("As it stood on", end=True)
    archived = forms.BooleanField(label="Include what has faded", required=False)
    thorough = forms.BooleanField(label="Take longer, and rank better", required=False)


class PinForm(Form):
    question = Hidden()
    scope = Select(held_scopes, label="Pin it to")
    private = forms.BooleanField(label="Only for me", required=False)


class Search(TidyActions):
    template = "search.html"
    section = "search"
    pin_to = ""

    def initial(self, name: str) -> Context:
        return {"question": self.request.GET.get("q", "").strip(), "scope": self.pin_to}

    def context(self) -> Context:
        form = self.filters(SearchForm)
        asked = form.cleaned_data
        context: Context = {"filters": form, "is_narrowed": set(form.changed_data) - {"q"}}
        if form.errors or not asked["q"]:
            return context
        wanted = self.request.GET.get("hits")
        limit = next((count for count in HIT_COUNTS if str(count) == wanted), HIT_COUNTS[0])
        try:
            found = recall(
                actor=self.actor,
                query=asked["q"],
                scopes=_listed(asked["scope"]),
                sources=_listed(asked["source"]),
                kinds=_listed(asked["kind"]),
                effort="best" if asked["thorough"] else "fast",
                limit=limit,
                record_trace=False,
                **{name: asked[name] for name in ("since", "until", "as_of", "archived")},
            )
        except Problem as problem:
            form.refuse(problem)
            return context
        larger = (count for count in HIT_COUNTS if count > limit == len(found.hits))
        same = ("q", "scope", "kind", "since", "until")
        memories = [hit.record for hit in found.hits if isinstance(hit.record, Memory)]
        answer = self._ask(form)
        if answer and is_question(asked["q"]) and len(asked["q"]) <= questions.LONGEST_QUESTION:
            sources = (memory.scope.label for memory in answer.memories)
            self.pin_to = asked["scope"] or next(sources, self.actor.label)
        context |= {
            "more": next(larger, None),
            "has_memories": bool(memories),
            "may_tidy": any(may_change(self.actor, memory) for memory in memories),
            "tidy_filters": urlencode({name: form.data[name] for name in same if asked[name]}),
        }
        return context | {"found": found, "answer": answer}

    @action(PinForm)
    def pin_question(self, scope: str, question: str, private: bool) -> Outcome:
        return pin(self, scope=scope, question=question, private=private)

    def _ask(self, form: Form) -> Answer | None:
        """An answer heeds no filter but the scope. Mere keywords get one only if it is known."""
        words = form.cleaned_data["q"]
        if set(form.changed_data) - {"q", "scope", "thorough"} or len(words) > LONGEST_QUESTION:
            return None
        answer = ask(
            actor=self.actor,
            question=words,
            scopes=_listed(form.cleaned_data["scope"]),
            prose=is_question(words),
        )
        return answer if answer.answered or is_question(words) else None


def _listed(choice: str) -> list[str] | None:
    return [choice] if choice else None
