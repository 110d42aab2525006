from django.http import HttpRequest, HttpResponse, JsonResponse

from events_app import sql
from events_app.database import OUTAGES


def healthz(request: HttpRequest) -> HttpResponse:
    try:
        sql.fetch("SELECT 1")
    except OUTAGES:
        return JsonResponse({"code": "unavailable", "message": "The database is unavailable."}, status=503)
    return JsonResponse({"status": "ok"})
