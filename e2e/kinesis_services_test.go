//go:build services

package e2e

import (
	"math/rand/v2"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"example.com/garnish/internal/testkit/awstest"
)

func TestKinesisSurvivesKillsThroughASplitAndAMerge(t *testing.T) {
	const kills = 50
	s := newTapSite(t, "", "commit_interval: 1ms\nsteps: [features: {key: key, compute: {count: {fn: count}}}]\n"+toOut)
	random := rand.New(rand.NewPCG(*seed, 2))
	for round := range kills {
		s.tap(1 + random.IntN(40))
		before := s.size("out.jsonl")
		s.start("--state", "state")
		switch round {
		case kills / 3:
			s.split()
		case 2 * kills / 3:
			s.merge()
		}
		if random.IntN(4) > 0 {
			s.Await("output", func() bool { return s.size("out.jsonl") > before })
		}
		time.Sleep(time.Duration(random.IntN(20)) * time.Millisecond) // it only varies the moment
		s.Kill()
	}
	s.start("--state", "state", "--until-end").Exit(0)
	s.expectEachOnceInOrder()
}

func TestAWSExamplesMatchTheirReadmes(t *testing.T) {
	for _, name := range []string{"s3", "kinesis"} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			readme, err := os.ReadFile("../examples/" + name + "/README.md")
			s.check(err)
			_, transcript, _ := strings.Cut(string(readme), "run.sh\n")
			want, _, _ := strings.Cut(transcript, "```")

			var got strings.Builder
			script, garnish := exec.Command("../examples/"+name+"/run.sh"), s.command()
			script.Stdout = &got
			script.Env = garnish.Env
			script.Env = append(script.Env, "GARNISH="+garnish.Path, "GARNISH_TEST_S3="+awstest.S3(t), "GARNISH_TEST_KINESIS="+awstest.Kinesis(t))
			s.launch(script).Exit(0)
			if got.String() != want {
				t.Errorf("the example printed\n%s", &got)
			}
		})
	}
}
