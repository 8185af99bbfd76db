"""Background work: what is waiting, what failed, and what the language model was used for."""

from typing import Any

from django import forms
from django.urls import reverse

from dashboard import charts
from dashboard.choices import administered_scopes
from dashboard.forms import Form, RowForm, Select
from dashboard.pages import Context, Outcome, Page, action, row_action
from dashboard.views.memories import RELATED
from memory import access, background
from memory.capture import service as capture
from memory.inference.llm import usage
from memory.models import JobState
from memory.upkeep import jobs

MOST_FAILURES = 20
MENTIONS_SHOWN = 20


class JobForm(Form):
    name = forms.ChoiceField(label="Job", choices=[(name, name.title()) for name in jobs.names()])
    scope = Select(administered_scopes, label="On")
    dry_run = forms.BooleanField(label="Only report", required=False)


class JobActions(Page):
    section = "jobs"

    retry = row_action(jobs.retry, "job_id", "Queued again. It goes on from where it stopped.")


class Jobs(JobActions):
    template = "admin/jobs.html"

    def context(self) -> Context:
        newest = jobs.visible(self.actor).order_by("-created_at", "id")
        model = usage.report(self.actor) if self.actor.is_org_admin else usage.status(self.actor)
        days = model.get("days", [])
        return {
            "pending": background.pending(self.actor.organisation),
            "failed": newest.filter(state=JobState.FAILED)[:MOST_FAILURES],
            "retries": capture.retries(self.actor, MOST_FAILURES),
            "shown": self.paged(newest, size=20),
            "model": model,
            "days": zip(days, charts.shares([day["calls"] for day in days]), strict=True),
        }

    @action(JobForm)
    def start(self, **fields: Any) -> Outcome:
        job = jobs.start(actor=self.actor, **fields)
        return self.done("Queued.", to=reverse("job", args=[job.id]))

    @action(RowForm)
    def read_again(self, id: str) -> Outcome:
        capture.flush(actor=self.actor, key_or_id=id)
        held_up = capture.retries(self.actor, MOST_FAILURES)
        problems = (each.problem for each in held_up if str(each.conversation.id) == id)
        return next(problems, "The conversation has been read.")

    @action()
    def retry_model(self) -> Outcome:
        usage.try_again(actor=self.actor)
        return "The language model will be tried at the next call."


class OneJob(JobActions):
    template = "admin/job.html"

    def load(self, id: str) -> None:
        self.job = jobs.get(self.actor, id)

    def context(self) -> Context:
        report = jobs.report(self.actor, self.job)
        mentions = {
            heading: [key for item in items[:MENTIONS_SHOWN] for key in _flat(item)]
            for heading, items in report.pop("ids").items()
        }
        wanted = [key for keys in mentions.values() for key in keys]
        rows = access.memories(self.actor).filter(id__in=wanted).select_related(*RELATED)
        memories = {str(memory.id): memory for memory in rows}
        return {
            "job": self.job,
            "report": {name: " ".join(map(str, _flat(value))) for name, value in report.items()},
            "mentions": {
                heading: [memories[key] for key in keys if key in memories]
                for heading, keys in mentions.items()
            },
        }


def _flat(item: Any) -> list:
    return item if isinstance(item, list) else [item]
