"""Erasure: removing content for good, with every copy of it.

`erase` takes single records, and the `by_*` modules take many. A bulk erasure counts only what the
caller can see, since a count of hidden matches would reveal them. It erases hidden records only
when the request says so.
"""
