package assign

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

// parseTask reads "a:B c": a owns it, b has a warm copy and c a cold one.
func parseTask(text string) Task {
	owner, copies, _ := strings.Cut(text, ":")
	t := Task{Owner: owner, Copies: map[string]Copy{}}
	for member := range strings.FieldsSeq(copies) {
		t.Copies[strings.ToLower(member)] = Copy{Lag: 100, Warm: member != strings.ToLower(member)}
	}
	return t
}

func (p Placement) String() string {
	text := p.Owner
	if p.Target != "" {
		text += ">" + p.Target
	}
	return text + ":" + strings.Join(p.Standbys, " ")
}

func TestPlace(t *testing.T) {
	for _, c := range []struct {
		name, members string
		standbys      int
		tasks, want   string
	}{
		{"a first start is even", "a,b", 1, ":,:,:,:", "a:b,b:a,a:b,b:a"},
		{"a newcomer warms up first", "a,b", 1, "a:,a:", "a:b,a>b:b"},
		{"even with no standbys", "a,b", 0, "a:,a:", "a:,a>b:b"},
		{"a move that has begun is kept", "a,b", 0, "a:b,a:", "a>b:b,a:"},
		{"the owner lets go once the target is warm", "a,b", 0, "a:,a:B", "a:,>b:b"},
		{"and the target then has it", "a,b", 1, "a:B,:a B", "a:b,b:a"},
		{"a dead member's tasks go to their standbys", "b,c", 1, ":B,:B,b:C,c:B", "b:c,b:c,>c:c b,c:b"},
		{"a cold copy is better than none", "a,b", 0, ":b", "b:"},
		{"standbys stay where they are", "a,b,c", 1, "a:C,b:C,c:B", "a:c,b:c,c:b"},
		{"a target is beside the standbys", "a,b,c", 1, "a:B,a:B,b:A", "a:b,a>c:c b,b:a"},
		{"there are no more than members", "a,b", 5, "a:", "a:b"},
	} {
		stage := Stage{Members: strings.Split(c.members, ",")}
		for text := range strings.SplitSeq(c.tasks, ",") {
			stage.Tasks = append(stage.Tasks, parseTask(text))
		}
		var got []string
		for _, placement := range Place([]Stage{stage}, c.standbys)[0] {
			got = append(got, placement.String())
		}
		if got := strings.Join(got, ","); got != c.want {
			t.Errorf("%s: got %s, want %s", c.name, got, c.want)
		}
	}
}

// rebalance applies a round, in which each standby warms up with some odds. It reports whether all is at rest.
func rebalance(t *testing.T, s *Stage, standbys int, random *rand.Rand) (settled bool) {
	settled = true
	for number, p := range Place([]Stage{*s}, standbys)[0] {
		was := s.Tasks[number]
		switch {
		case was.Owner == "" && p.Owner == "":
			t.Fatalf("task %d is left without an owner", number)
		case was.Owner != "" && p.Owner != was.Owner && (p.Owner != "" || !was.Copies[p.Target].Warm):
			t.Fatalf("task %d goes from %v to %v", number, was, p)
		case slices.Contains(p.Standbys, p.Owner) || p.Target == "" && len(p.Standbys) != min(standbys, len(s.Members)-1):
			t.Fatalf("task %d has the wrong standbys: %v", number, p)
		}
		copies := map[string]Copy{}
		for _, member := range p.Standbys {
			copies[member] = Copy{Lag: random.Int64N(100), Warm: was.Copies[member].Warm || random.IntN(2) == 0}
		}
		s.Tasks[number] = Task{Owner: p.Owner, Copies: copies}
		settled = settled && p.Target == ""
	}
	return settled
}

func TestGroupsComeToRestEvenly(t *testing.T) {
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		stage, standbys := Stage{Tasks: make([]Task, 1+random.IntN(20))}, random.IntN(3)
		for change := range 8 {
			if len(stage.Members) < 2 || random.IntN(3) > 0 {
				stage.Members = append(stage.Members, fmt.Sprint(change))
			} else {
				stage.remove(stage.Members[random.IntN(len(stage.Members))])
			}
			for rounds := 0; !rebalance(t, &stage, standbys, random); rounds++ {
				if rounds == 100 {
					t.Fatalf("seed %d: still moving: %v", seed, stage)
				}
			}
			loads := make([]int, len(stage.Members))
			for _, task := range stage.Tasks {
				loads[slices.Index(stage.Members, task.Owner)]++
			}
			if slices.Max(loads)-slices.Min(loads) > 1 {
				t.Fatalf("seed %d: the loads are %v", seed, loads)
			}
		}
	}
}

func (s *Stage) remove(member string) {
	s.Members = slices.DeleteFunc(s.Members, func(other string) bool { return other == member })
	for number, t := range s.Tasks {
		delete(t.Copies, member)
		if t.Owner == member {
			s.Tasks[number].Owner = ""
		}
	}
}
