from django.urls import path

from sessions_app.dashboard import views

urlpatterns = [
    path("", views.dashboard, name="dashboard"),
    path("sessions/<str:session_id>/", views.dashboard, name="dashboard-session"),
    path("share/<str:share_id>/", views.share, name="share"),
]
