"""What two services must agree on: records, saved state, Kafka conventions and the model bundle.

`flows` and `features` define the two records that travel between stages. This package imports no other
package of the project.
"""
