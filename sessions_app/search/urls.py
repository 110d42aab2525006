from django.urls import path

from sessions_app.search.api import Search

urlpatterns = [path("api/search/", Search.as_view())]
