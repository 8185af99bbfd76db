"""What every page shares: the signed-in actor, form handling and error display."""

from collections.abc import Callable
from datetime import date, datetime
from functools import cached_property, partial
from typing import Any, TypeVar

from django.contrib import messages
from django.contrib.auth.views import redirect_to_login
from django.core.paginator import Page as ResultPage
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect, render
from django.utils import timezone
from django.utils.cache import add_never_cache_headers
from django.views import View

from dashboard import confirmation, navigation, preferences, resubmission
from dashboard.forms import Form, RecordVersionForm, RowForm
from lorecore.cleaning import clean
from lorecore.errors import Invalid, Problem
from memory.access.subjects import Record
from memory.api import feed
from memory.api.problems import problem_or_raise
from memory.models import Conversation, Document, Memory
from memory.write.browsing import open_record
from permissions.actor import Actor
from permissions.models import Principal

PAGE_SIZE = 50
# A page under one of these paths shows one record, which may be an end user's.
RECORDS: dict[str, Record] = {
    "memories": Memory,
    "conversations": Conversation,
    "documents": Document,
}

Context = dict[str, Any]
# An action returns a message to show after a redirect, or a whole response.
Outcome = str | HttpResponse
# Fixed words, if the write has only one possible result. Otherwise a function of what it returns.
Message = str | Callable[[Any], str]
Handler = TypeVar("Handler", bound=Callable[..., Outcome])
Chosen = TypeVar("Chosen", bound=Form)


def action(*forms: type[Form]) -> Callable[[Handler], Handler]:
    """Let a POST with `do=<the method's name>` call it, with the forms' cleaned fields."""

    def mark(handler: Handler) -> Handler:
        handler.form_class = type("Form", forms or (Form,), {})  # type: ignore[attr-defined]
        return handler

    return mark


def write_action(write: Callable, message: Message, *forms: type[Form], **fixed: Any) -> Callable:
    """An action that only calls `write`, with the page's `arguments` and the form's fields."""

    def handler(page: "Page", **fields: Any) -> Outcome:
        result = write(**page.arguments, **fields, **fixed)
        return message if isinstance(message, str) else message(result)

    return action(*forms)(handler)


def row_action(write: Callable, id_name: str, message: Message, *forms: type[Form]) -> Callable:
    """The same for a row of a list, whose id `write` takes as `id_name`."""

    def handler(page: "Page", id: str, **fields: Any) -> Outcome:
        result = write(actor=page.actor, **{id_name: id}, **fields)
        return message if isinstance(message, str) else message(result)

    return action(RowForm, *forms)(handler)


class Forms(dict):
    """A page's forms by action, each made when a template first names it."""

    def __init__(self, page: "Page") -> None:
        self.page = page

    def __missing__(self, name: str) -> Form:
        self[name] = self.page.form(name)
        return self[name]


class Page(View):
    template: str
    # The entry of the menu that it belongs under.
    section = ""
    # Whether its `#live` region reloads as events arrive.
    live = False
    actor: Actor
    person: Principal
    # What its writes are called with: the actor, and the record that the URL names.
    arguments: Context

    def load(self, *args: Any, **path: Any) -> None:
        """Fetch and authorise the record that the URL names. It runs before GET and POST."""

    def context(self) -> Context:
        return {}

    def initial(self, name: str) -> Context:
        """The initial values of the named action's form."""
        return {}

    def dispatch(self, request: HttpRequest, *args: Any, **path: str) -> HttpResponseBase:
        with timezone.override(preferences.zone(request)):
            return self._dispatch(request, path)

    def _dispatch(self, request: HttpRequest, path: dict[str, str]) -> HttpResponseBase:
        if not isinstance(request.user, Principal):
            if is_htmx(request):
                # The sign-in page must not be swapped into a part of this one.
                return HttpResponse(status=401)
            return redirect_to_login(request.get_full_path())
        self.person = request.user
        self.actor = Actor.of(self.person)
        try:
            # Before `load`, since the first of two submissions may have removed the record.
            response = resubmission.once(request, partial(self._load_and_respond, path))
        except confirmation.Unconfirmed as asked:
            self.actor.refresh()
            fields = asked.fields(request.POST)
            response = self.render("confirm.html", {"asked": asked, "fields": fields})
        except Problem as problem:
            response = self.refuse(problem)
        except Exception as error:
            expected = problem_or_raise(error)
            response = render(request, "500.html", {"problem": expected}, status=expected.status)
        add_never_cache_headers(response)
        return response

    def _load_and_respond(self, path: dict[str, str]) -> HttpResponseBase:
        path = {name: clean(value) for name, value in path.items()}
        if model := RECORDS.get(self.request.path_info.split("/")[1]):
            self.actor = open_record(self.actor, model, path["id"])
        self.load(**path)
        return super().dispatch(self.request)

    def get(self, request: HttpRequest) -> HttpResponse:
        return self.show()

    def post(self, request: HttpRequest) -> HttpResponse:
        name = request.POST.get("do", "")
        if not hasattr(getattr(type(self), name, None), "form_class"):
            raise Invalid("This page has no such action.")
        form = self.forms[name] = self.form(name, request.POST)
        status = Invalid.status
        if self.is_valid(form):
            try:
                outcome = getattr(self, name)(**form.cleaned_data)
            except Problem as problem:
                form.refuse(problem)
                status = problem.status
                if problem.code == "stale_version" and isinstance(form, RecordVersionForm):
                    del self.forms[name]
            else:
                return self.done(outcome) if isinstance(outcome, str) else outcome
        self.actor.refresh()
        return self.show(refused=form, status=status)

    @cached_property
    def forms(self) -> Forms:
        return Forms(self)

    @cached_property
    def menu(self) -> navigation.Menu:
        return navigation.Menu(self.actor)

    def local_day(self, moment: datetime | None) -> date | None:
        return moment and timezone.localdate(moment, preferences.zone(self.request))

    def form(self, name: str, data: Any = None) -> Form:
        form_class = getattr(self, name).form_class
        return form_class(data, actor=self.actor, name=name, initial=self.initial(name))

    def is_valid(self, form: Form) -> bool:
        return form.is_valid()

    def filters(self, form_class: type[Chosen]) -> Chosen:
        """A form bound to the query string. Invalid values are left out of `cleaned_data`."""
        form = form_class(self.request.GET, actor=self.actor, name="filter")
        self.is_valid(form)
        return form

    def paged(self, rows: Any, size: int = PAGE_SIZE) -> ResultPage:
        return Paginator(rows, size).get_page(self.request.GET.get("page"))

    def show(self, *, status: int = 200, **extra: Any) -> HttpResponse:
        # Read the cursor before the page's data, so that the browser misses no later event.
        cursor = feed.locate(self.actor, feed.NOW).position.cursor if self.live else None
        return self.render(self.template, {"cursor": cursor, **self.context(), **extra}, status)

    def done(self, message: str, to: str = "") -> HttpResponse:
        messages.success(self.request, message)
        return redirect(to or self.request.get_full_path())

    def partly_done(self, message: str, to: str = "") -> HttpResponse:
        """For a result that falls short of what was asked. Its message stays until dismissed."""
        messages.warning(self.request, message)
        return redirect(to or self.request.get_full_path())

    def require_confirmation(self, question: str, consequences: list[str], *, button: str) -> None:
        """Stop the action and ask, unless the person has agreed to exactly these consequences."""
        asked = confirmation.Unconfirmed(question, consequences, button)
        if consequences and self.request.POST.get(confirmation.FIELD) != asked.fingerprint:
            raise asked

    def refuse(self, problem: Problem) -> HttpResponse:
        return self.render("refused.html", {"problem": problem}, problem.status)

    def render(self, template: str, context: Context, status: int = 200) -> HttpResponse:
        shared = {
            "page": self,
            "actor": self.actor,
            "forms": self.forms,
            "menu": self.menu,
            "is_htmx": is_htmx(self.request),
        }
        return render(self.request, template, shared | context, status=status)


def leave_for(request: HttpRequest, address: str, name: str) -> HttpResponse:
    """Send a form on to another site. The content security policy would block a redirect."""
    response = render(request, "account/redirect.html", {"address": address, "name": name})
    response["Refresh"] = f"0; url={address}"
    return response


def is_htmx(request: HttpRequest) -> bool:
    return "HX-Request" in request.headers
