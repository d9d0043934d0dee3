"""`ctxchat learn --serve`: the lessons in a browser, with a process for each guest and one model for all."""
