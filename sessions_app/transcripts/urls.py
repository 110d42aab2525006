from django.urls import path

from sessions_app.transcripts.api import Imports, SessionExport, WorkspaceExport

urlpatterns = [
    path("api/imports/", Imports.as_view()),
    path("api/sessions/<str:session_id>/export/", SessionExport.as_view()),
    path("api/workspaces/<str:workspace_id>/export/", WorkspaceExport.as_view()),
]
