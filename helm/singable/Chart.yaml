apiVersion: v2
name: singable
description: Tells which song a recording is a version of, from its words, across languages.
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.30.0-0" # For the preStop sleep.
