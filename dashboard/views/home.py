"""The first page."""

from dashboard.pages import Page


class Home(Page):
    template = "home.html"
    section = "home"
