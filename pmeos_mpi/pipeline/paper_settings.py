"""The `[study.paper]` table: the files that the paper's study reads besides those of its jobs."""

from typing import Annotated

from pmeos_mpi.pipeline.job import EventSettings, Job, Settings, Text, one_or_more

# One catalogue, or a folder of BayesWave runs for each event list. With none, the events are simulated.
Samples = Annotated[tuple[Text, ...], one_or_more]
SAMPLES_KEYS = {
    **dict.fromkeys(("Set A", "Set B"), "set_b_samples"),
    **dict.fromkeys(("Set C", "Set D"), "set_c_samples"),
    "Set B, SLy4": "sly4_samples",
}


class InjectedEos(Settings):
    table: Text
    library: Text


class PaperSettings(Settings):
    set_b_samples: Samples = ()
    set_c_samples: Samples = ()
    sly4_samples: Samples = ()
    fpeak_prior: Text = "pooled"
    sfhx: InjectedEos
    sly4: InjectedEos
    dd2: InjectedEos

    @property
    def injected(self) -> dict[str, InjectedEos]:
        return {"SFHx": self.sfhx, "SLy4": self.sly4, "DD2": self.dd2}

    def samples(self, case: str, job: Job) -> tuple[str, ...]:
        """The samples that should replace this case's simulation, if it still has one."""
        return getattr(self, SAMPLES_KEYS[case]) if job.simulate and case in SAMPLES_KEYS else ()

    def from_catalogue(self, job: Job, catalogue: str, **select: str) -> Job:
        """The job with these events in place of its simulation, and the same selection."""
        assert job.simulate is not None
        events = EventSettings(
            catalogue=catalogue,
            fpeak_prior=self.fpeak_prior,
            redshift="none",  # the injections were not redshifted
            simulated=True,
            select=job.simulate.select | select,
        )
        return job.model_copy(update={"events": events, "simulate": None})

    def job_of(self, case: str, job: Job) -> Job:
        """Takes a set's catalogue at once. Folders must wait for the study's own folder, to be imported into."""
        samples = self.samples(case, job)
        if len(samples) != 1 or job.path(samples[0]).is_dir():
            return job
        return self.from_catalogue(job, samples[0], **({"run": "O4"} if case == "Set A" else {}))
