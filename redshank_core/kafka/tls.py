"""The TLS settings as Python's `ssl` takes them. Making the context also checks the files."""

import ssl

from redshank_core.kafka.settings import KafkaSettings
from redshank_core.tls import client_context


def tls_context(settings: KafkaSettings) -> ssl.SSLContext:
    return client_context("kafka.", settings.ca_file, settings.certificate_file, settings.key_file)
