- id: elitea-policy
  name: elitea-policy check
  description: Checks the agent, pipeline and policy files of the repository.
  entry: elitea-policy check
  language: python
  # A pipeline's children live in other files, so a change to one file can break another.
  pass_filenames: false
  always_run: true
