// Package kafka reads and writes the topics of a Kafka cluster, exactly once.
//
// Register a [Cluster] with the runner under a name such as "kafka://main". The
// URI "kafka://main/clicks" then means its topic "clicks", which must exist. The
// brokers' addresses and the credentials stay with the host.
//
// An input reads committed records, and keeps its offsets in the job's snapshot.
// An output's rows wait in the snapshot and are then sent in one transaction, so
// other programs must read them with isolation.level=read_committed.
//
// A topic stores no label. docs/kafka.md lists the options and the guarantees.
package kafka
