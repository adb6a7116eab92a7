// Package flink holds the Maven project of the Flink jobs and of the Kafka Streams job that shares
// their code, so that it can be built outside the tree.
package flink

import "embed"

// Source is the Maven project.
//
//go:embed pom.xml src
var Source embed.FS
