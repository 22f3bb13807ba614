"""Sends the event on standard input to the URL that comes with it, which so appears in no argv."""

import json
import sys

import apprise

if __name__ == "__main__":
    event = json.load(sys.stdin)
    service = apprise.Apprise(event["url"])
    sent = service.notify(event["message"], event["title"], body_format=apprise.NotifyFormat.TEXT)
    sys.exit(0 if sent else 1)
