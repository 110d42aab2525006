from django.urls import path

from sessions_app.console.metrics import metrics

urlpatterns = [path("metrics", metrics)]
