package kafka

import (
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// A leader may send a consumer that names its rack to a nearer replica. The consumer's lock is held throughout this file.

// replicaLease is how long a feed stays with the replica that it was sent to, and how long one that fails keeps all with their leaders.
const replicaLease = 5 * time.Minute

// lease is a feed's leave to fetch from a follower. The zero value has expired.
type lease struct {
	broker int32
	until  time.Time
}

// brokerOf returns the broker to fetch a feed from, or -1. A new leader is first asked whether its log still has what was read.
func (c *consumer) brokerOf(f *feed) int32 {
	leader := leaderOf(c.leaders, f.partition)
	if !f.follower.until.IsZero() && f.checked == leader.epoch && time.Now().Before(f.follower.until) {
		return f.follower.broker
	}
	return leader.broker
}

// rack returns the one to name in a fetch, or "".
func (c *consumer) rack() string {
	if time.Now().Before(c.leadersOnlyUntil) {
		return ""
	}
	rack, _ := c.client.OptValue(kgo.Rack).(string)
	return rack
}

// follow sends a feed to the replica that its leader has named.
func (f *feed) follow(part fetchPart) {
	f.checked, f.failingSince = part.leaderEpoch, time.Time{}
	f.follower = lease{broker: part.replica, until: time.Now().Add(replicaLease)}
}

// leaveFollower sends a feed back to its leader. A follower may lag or be out of reach, so its errors prove nothing.
func (c *consumer) leaveFollower(f *feed) {
	f.follower = lease{}
	c.leadersOnlyUntil = time.Now().Add(replicaLease)
}
