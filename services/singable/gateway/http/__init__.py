"""The review page and its JSON API, on the gateway's HTTP port. `app.py` lists the routes."""
