"""Gives an agent what it needs for a task, within a token budget.

`service.build_context` runs four stages, each in a module of its name. No stage changes what an
earlier one returned.

    select   reads the records that might go in, through the gate
    score    makes each a candidate with a lane, a score and reasons, or a reason to skip it
    pack     decides which candidates fit the budget, and how far each is shortened
    render   writes them as Markdown

To add a kind of content, read it in `select`, give it a lane and a weight in `candidates`, make its
candidates in `score`, and give the lane a heading in `render`.
"""
