from collections import Counter
from datetime import date, timedelta

from django.http import HttpResponse
from django.shortcuts import redirect, render

from cxrcore import colours
from cxrcore.studies.charts import Figure, Spec, axis, bars, chart, line
from portal.accounts.access import Need, SignedInRequest, project_view
from portal.accounts.models import Project
from portal.clinic.forms import UsageForm
from portal.clinic.models import Outcome
from portal.clinic.services.usage import Usage, measure
from portal.pages import paginate

REFUSALS = {
    Outcome.REJECTED: colours.ORANGE,
    Outcome.ERROR: colours.MAGENTA,
    Outcome.LIMITED: colours.GREY,
}


@project_view(Need.VIEW)
def usage(request: SignedInRequest, project: Project) -> HttpResponse:
    from cxrcore.studies.pages import figures_html  # brings pandas, which serving does without

    form = UsageForm(project, request.GET.dict())
    if not form.is_valid():
        return redirect("clinic:usage", project.slug)
    calls = project.calls.all()
    if clinic := form.cleaned_data["clinic"]:
        calls = calls.filter(clinic=clinic)
    if model := form.cleaned_data["model"]:
        calls = calls.filter(release__model=model)
    found = measure(calls, form.cleaned_data["days"])
    context = {
        "form": form,
        "requests": found.total(*Outcome),
        "answered": found.total(Outcome.OK),
        "refused": found.total(*REFUSALS),
        "median": found.latency(50),
        "slow": found.latency(95),
        "figures": figures_html(_figures(found)),
        "page": paginate(request, calls.select_related("clinic", "release__model"), 25),
    }
    return render(request, "clinic/usage.html", context)


def _figures(found: Usage) -> dict[str, Figure]:
    days = [day.isoformat() for day in found.days]
    span = [f"{day} 12:00" for day in (found.days[0] - timedelta(1), found.days[-1])]
    dates = {"type": "date", "range": span, "tickformat": "%e %b"}

    def daily(name: str, colour: str, counts: Counter[date]) -> Spec:
        return bars(name, colour, [counts[day] for day in found.days], x=days)

    def latency(name: str, colour: str, percentile: int) -> Spec:
        points = {"x": days, "y": [found.latency(percentile, day) for day in found.days]}
        return line(name, colour, points) | {"mode": "lines+markers"}

    def stacked(data: list[Spec], title: str, **more: str) -> Spec:
        return chart(
            data, dates, axis(title, rangemode="nonnegative"), 280, barmode="stack", **more
        )

    answered = daily(Outcome.OK.label, colours.BLUE, found.outcomes[Outcome.OK])
    refusals = [
        daily(kind.label, colour, found.outcomes[kind]) for kind, colour in REFUSALS.items()
    ]
    classes = colours.class_colours(sorted(found.labels))
    mix = [daily(name, colour, found.labels[name]) for name, colour in classes.items()]
    speeds = [latency("Median", colours.BLUE, 50), latency("95th percentile", colours.ORANGE, 95)]
    return {
        "volume": Figure(
            "Volume", "Each image of a batch counts.", stacked([answered, *refusals], "Requests")
        ),
        "latency": Figure(
            "Latency",
            "Of single answers, from the request's arrival. Batches are left out.",
            chart(speeds, dates, axis("Milliseconds", rangemode="tozero"), 280),
        ),
        "refusals": Figure(
            "Refusals", "Requests that got no diagnosis, by cause.", stacked(refusals, "Requests")
        ),
        "classes": Figure(
            "Class mix",
            "A sudden shift often means a new machine or ward, not a new disease.",
            stacked(mix, "% of answers", barnorm="percent"),
        ),
    }
