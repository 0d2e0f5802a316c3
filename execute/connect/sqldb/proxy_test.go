package sqldb_test

import (
	"bytes"
	"math/rand/v2"
	"net"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/pipeplan/pipeplan/execute/connect/internal/harness"
)

// proxy stands before PostgreSQL, and cuts connections at random: before the server gets a request, or after it has acted on one.
type proxy struct {
	address string

	mu     sync.Mutex
	random *rand.Rand
	lost   map[loss]int
}

type loss struct{ isAnswer, ofCommit bool }

func newProxy(t *testing.T, server string) *proxy {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	harness.OK(t, err)
	t.Cleanup(func() { listener.Close() })
	p := &proxy{address: listener.Addr().String(), random: rand.New(rand.NewPCG(1, 1)), lost: map[loss]int{}}
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go p.serve(client, server)
		}
	}()
	return p
}

func (p *proxy) serve(client net.Conn, address string) {
	defer client.Close()
	server, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	var committing atomic.Bool
	go relay(server, client, func(request []byte) bool {
		committing.Store(bytes.Contains(request, []byte("COMMIT\x00")))
		return p.loses(loss{ofCommit: committing.Load()})
	})
	relay(client, server, func([]byte) bool { return p.loses(loss{isAnswer: true, ofCommit: committing.Load()}) })
}

// relay copies until either side fails or some data is lost, and then closes both.
func relay(to, from net.Conn, loses func([]byte) bool) {
	defer to.Close()
	defer from.Close()
	data := make([]byte, 64<<10)
	for {
		n, err := from.Read(data)
		if err != nil || loses(data[:n]) {
			return
		}
		if _, err := to.Write(data[:n]); err != nil {
			return
		}
	}
}

// loses picks on COMMIT, whose outcome the client then cannot know.
func (p *proxy) loses(l loss) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	odds := 1500
	if l.ofCommit {
		odds = 25
	}
	lost := p.random.IntN(odds) == 0
	if lost {
		p.lost[l]++
	}
	return lost
}

// check fails the test unless both requests and answers have been lost.
func (p *proxy) check(t *testing.T) {
	p.mu.Lock()
	defer p.mu.Unlock()
	requests, answers := p.lost[loss{ofCommit: true}], p.lost[loss{isAnswer: true, ofCommit: true}]
	otherRequests, otherAnswers := p.lost[loss{}], p.lost[loss{isAnswer: true}]
	t.Logf("lost: %d COMMITs, %d answers to them, %d other requests, %d other answers", requests, answers, otherRequests, otherAnswers)
	if requests+otherRequests == 0 || answers+otherAnswers == 0 {
		t.Error("the faults did not happen")
	}
}
