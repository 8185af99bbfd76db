"""Background work: what is waiting, what failed, and what the language model was used for."""

from typing import Any, NamedTuple

from django import forms
from django.urls import reverse

from dashboard import charts, job_text
from dashboard.choices import administered_scopes
from dashboard.forms import Form, RowForm, Select
from dashboard.pages import Context, Outcome, Page, action, row_action
from dashboard.views.memories import RELATED
from memory import access, background
from memory.access import transcripts
from memory.capture import service as capture
from memory.inference.llm import usage
from memory.models import Job, JobState
from memory.upkeep import jobs

MOST_FAILURES = 20


class Finding(NamedTuple):
    name: str
    heading: job_text.Heading
    total: int
    # One page of the records that it counts, if the job named them.
    records: Any


class JobForm(Form):
    name = forms.ChoiceField(label="Job", choices=[(name, name.title()) for name in jobs.names()])
    scope = Select(administered_scopes, label="On")
    dry_run = forms.BooleanField(label="Only report what it would do", required=False)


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
            "pending": [
                (name, count, job_text.WAITING.get(name, ""))
                for name, count in background.pending(self.actor.organisation).items()
            ],
            "purposes": job_text.JOBS,
            "failed": newest.filter(state=JobState.FAILED)[:MOST_FAILURES],
            "retries": capture.retries(self.actor, MOST_FAILURES),
            "shown": self.paged(newest, size=20),
            "model": model,
            "days": zip(days, charts.shares([day["calls"] for day in days]), strict=True),
        }

    @action(JobForm)
    def start(self, **fields: Any) -> Outcome:
        return start_job(self, **fields)

    @action(RowForm)
    def read_again(self, id: str) -> Outcome:
        if capture.retry(actor=self.actor, key_or_id=id):
            return "The conversation has been read."
        return "The conversation is being read again. If that fails, the cause will be shown here."

    @action()
    def retry_model(self) -> Outcome:
        usage.try_again(actor=self.actor)
        return "The language model will be tried at the next call."


class OneJob(JobActions):
    template = "admin/job.html"

    def load(self, id: str) -> None:
        self.job = jobs.get(self.actor, id)

    def context(self) -> Context:
        job, only = self.job, self.request.GET.get("list")
        report = jobs.report(self.actor, job)
        notices, listed = report.pop("notices", []), report.pop("ids")
        findings = [
            Finding(
                name, job_text.heading(job.name, name), count, name in listed and self._list(name)
            )
            for name, count in report.items()
            if only not in listed or name == only
        ]
        return {
            "job": job,
            "purpose": job_text.JOBS.get(job.name),
            "notices": notices,
            "findings": sorted(findings, key=lambda finding: (not finding.total, finding.name)),
            "only": only in listed,
        }

    @action()
    def run_for_real(self) -> Outcome:
        return start_job(self, name=self.job.name, scope=self.job.scope.label, previewed=self.job)

    def _list(self, heading: str) -> Context:
        rows = jobs.mentions(self.actor, self.job).filter(heading=heading)
        shown = self.paged(rows.order_by("id").values_list("record_id", "other_id"))
        ids = [key for pair in shown for key in pair if key]
        memories = access.memories(self.actor).select_related(*RELATED).in_bulk(ids)
        talks = list(access.conversations(self.actor).filter(id__in=set(ids) - memories.keys()))
        return {
            "shown": shown,
            "memories": [memories[key] for key in ids if key in memories],
            "conversations": transcripts.with_titles(self.actor, talks),
        }


def start_job(
    page: Page, *, name: str, scope: str, dry_run: bool = False, previewed: Job | None = None
) -> Outcome:
    """Under a retention period, decay erases for good. So it first runs as a report."""
    erases = name == "decay" and access.get_scope(page.actor, scope).retention_days
    was_previewed = previewed and previewed.dry_run and previewed.state == JobState.DONE
    must_preview = bool(erases and not dry_run and not was_previewed)
    job = jobs.start(actor=page.actor, name=name, scope=scope, dry_run=dry_run or must_preview)
    address = reverse("job", args=[job.id])
    if must_preview:
        message = "Nothing is changed yet: this run would erase for good, so read its report first."
        return page.partly_done(message, to=address)
    return page.done("Queued. Its report appears here as it runs.", to=address)
