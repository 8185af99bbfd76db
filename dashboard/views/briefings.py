"""A scope's overview and digest, and the questions that are pinned to it."""

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse

from dashboard.choices import scope_title
from dashboard.forms import Day, Form, Line
from dashboard.pages import Context, Outcome, Page, action, is_htmx
from dashboard.views.scopes import ScopePage
from lorecore.errors import Invalid, NotFound
from memory import access
from memory.ask.service import ask
from memory.briefings.digest import MOST_OF_A_SECTION, digest
from memory.briefings.overview import PAGE_OF_A_TOPIC, overview
from memory.briefings.text import counts_in_words
from memory.write import questions

LINES_ON_THE_OVERVIEW = 3
PERIODS = ("The last 7 days", "Last week", "The last 30 days", "Last month", "This quarter")


class TopicForm(Form):
    topic = Line(required=False)
    page = forms.IntegerField(min_value=1, max_value=1_000, required=False)


class QuestionForm(Form):
    question = Line(
        "Pin a question",
        placeholder="How do we deploy?",
        max_length=questions.LONGEST_QUESTION,
        help_text="It becomes a page whose answer keeps itself up to date.",
    )
    private = forms.BooleanField(
        label="Only for me", required=False, help_text="Otherwise all who read here see it."
    )


class PeriodForm(Form):
    since = Day("From")
    until = Day("To", end=True)


class Overview(ScopePage):
    template = "briefings/overview.html"
    tab = "overview"
    live = True

    def get(self, request: HttpRequest) -> HttpResponse:
        try:
            return self.show()
        except NotFound:
            # Headings come and go as the lines under them are corrected.
            if is_htmx(request):
                return redirect(request.path)
            return self.partly_done("That heading is no longer in the overview.", to=request.path)

    def context(self) -> Context:
        chosen = self.filters(TopicForm).cleaned_data
        topic, number = chosen.get("topic", ""), chosen.get("page") or 1
        asked: Context = {"actor": self.actor, "scope": self.scope.label}
        made = overview(**asked, topic=topic, page=number)
        if topic:
            rows = self.paged(range(made.sections[0].total), PAGE_OF_A_TOPIC)
            return {"overview": made, "topic": made.sections[0].heading, "shown": rows}
        pinned = access.pinned_questions(self.actor).filter(scope=self.scope)
        return {
            "overview": made,
            "counts": counts_in_words(made.counts),
            "digest": digest(**asked, limit=LINES_ON_THE_OVERVIEW),
            "questions": pinned.order_by("created_at", "id"),
        }

    @action(QuestionForm)
    def pin_question(self, question: str, private: bool) -> Outcome:
        return pin(self, scope=self.scope.label, question=question, private=private)


class Digest(ScopePage):
    template = "briefings/digest.html"
    tab = "overview"
    live = True

    def context(self) -> Context:
        form = self.filters(PeriodForm)
        period = self.request.GET.get("period", "")
        context: Context = {"filters": form, "periods": PERIODS, "period": period}
        if form.errors:
            return context
        try:
            context["digest"] = digest(
                actor=self.actor,
                scope=self.scope.label,
                period=period if period in PERIODS else "",
                limit=MOST_OF_A_SECTION,
                **form.cleaned_data,
            )
        except Invalid as problem:
            form.refuse(problem)
        return context


class Question(Page):
    template = "briefings/question.html"
    live = True

    def load(self, id: str) -> None:
        self.question = access.get_pinned_question(self.actor, id)
        self.section = self.question.scope.label

    def context(self) -> Context:
        question = self.question
        scopes = [scope.label for scope in (question.scope, self.actor.org_scope) if scope]
        return {
            "question": question,
            "scope": question.scope,
            "may_unpin": questions.may_unpin(self.actor, question),
            # The page reloads at each change, which must not call a language model each time.
            "answer": ask(
                actor=self.actor,
                question=question.text,
                scopes=scopes,
                prose=False,
            ),
        }

    @action()
    def unpin_question(self) -> Outcome:
        questions.unpin_question(actor=self.actor, question_id=self.question.id)
        return self.done("Unpinned.", to=reverse("overview", args=[self.question.scope.label]))


def pin(page: Page, *, scope: str, question: str, private: bool) -> Outcome:
    pinned, is_new = questions.pin_question(
        actor=page.actor, scope=scope, question=question, private=private
    )
    audience = "you alone" if pinned.private else f"all who read {scope_title(pinned.scope)}"
    message = f"Pinned, for {audience}." if is_new else "That question was pinned already."
    return page.done(message, to=reverse("question", args=[pinned.id]))
