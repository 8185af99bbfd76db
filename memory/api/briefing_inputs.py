"""The fields of overviews, digests, pinned questions and impact."""

from rest_framework import serializers

from memory.api.inputs import Input, Moment, Name, Text, Until, ZonedInput
from memory.briefings import digest, impact, text

LARGEST_BUDGET = 100_000


class OverviewInput(Input):
    scope = Name(required=False, help_text="Such as project:billing. By default, the token's.")
    budget = serializers.IntegerField(
        min_value=text.SMALLEST_BUDGET,
        max_value=LARGEST_BUDGET,
        default=text.DEFAULT_BUDGET,
        help_text="In tokens.",
    )
    topic = Name(required=False, help_text="One of its headings, to get all that is under it.")
    page = serializers.IntegerField(min_value=1, max_value=1_000, default=1)


class DigestInput(ZonedInput):
    scope = Name(required=False)
    period = Name(required=False, help_text='Such as "last month". By default, the last 7 days.')
    since = Moment(required=False)
    until = Until(required=False)
    limit = serializers.IntegerField(
        min_value=1,
        max_value=digest.MOST_OF_A_SECTION,
        default=digest.DEFAULT_LIMIT,
        help_text="The most entries in each section.",
    )


class ImpactInput(Input):
    scope = Name(required=False)
    weeks = serializers.IntegerField(
        min_value=1, max_value=impact.MOST_WEEKS, default=impact.DEFAULT_WEEKS
    )


class QuestionInput(Input):
    scope = Name(required=False)
    question = Text()
    private = serializers.BooleanField(default=False, help_text="Only you see it.")
