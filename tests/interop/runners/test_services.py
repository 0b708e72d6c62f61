"""Each runner works with Beam Python, so that a failure elsewhere in this folder is Joist's."""

import apache_beam as beam
from apache_beam.options.pipeline_options import PipelineOptions
from apache_beam.testing.util import assert_that, equal_to


def test_beam_python_runs(job_endpoint):
    options = PipelineOptions(
        [], runner="PortableRunner", job_endpoint=job_endpoint, environment_type="LOOPBACK"
    )
    with beam.Pipeline(options=options) as p:
        counts = p | beam.Create(["a", "b", "a"]) | beam.combiners.Count.PerElement()
        assert_that(counts, equal_to([("a", 2), ("b", 1)]))
