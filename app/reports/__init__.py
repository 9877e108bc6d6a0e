"""Pictures and the HTML report, as pure functions of a model or a table."""
