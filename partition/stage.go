package partition

import "slices"

// stages puts the tasks that are linked with no exchange in one stage. If rows would
// then leave a stage and come back to it, as when a source is joined with its own
// totals, it first cuts the direct links that skip over an exchange.
func (c *cutter) stages() []Stage {
	order, stageOf := c.components()
	if order == nil {
		c.cutByDepth()
		order, stageOf = c.components()
	}
	rank, sizes := make([]int, len(order)), make([]int, len(order))
	for to, from := range order {
		rank[from] = to
	}
	for _, stage := range stageOf {
		sizes[rank[stage]]++
	}
	stages, pool := make([]Stage, len(order)), make([]Task, len(c.tasks))
	for i, n := range sizes {
		stages[i].Tasks, pool = pool[:0:n], pool[n:]
	}
	at := make([]int, len(c.tasks))
	for t, task := range c.tasks {
		for k, link := range task.From {
			task.From[k].Stage, task.From[k].Task = rank[stageOf[link.Task]], at[link.Task]
		}
		stage := &stages[rank[stageOf[t]]]
		at[t], stage.Shards, stage.Tasks = len(stage.Tasks), c.shards[t], append(stage.Tasks, task)
	}
	return stages
}

// components numbers the sets of directly linked tasks, and returns them with senders
// before receivers, or nil if there is no such order.
func (c *cutter) components() (order, stageOf []int) {
	root := make([]int, len(c.tasks))
	find := func(t int) int {
		for ; root[t] != t; t = root[t] {
			root[t] = root[root[t]]
		}
		return t
	}
	for t, task := range c.tasks {
		root[t] = t
		for _, link := range task.From {
			if a, b := find(t), find(link.Task); link.Exchange == nil {
				root[max(a, b)] = min(a, b)
			}
		}
	}
	stageOf, count := make([]int, len(c.tasks)), 0
	for t := range c.tasks {
		if first := find(t); first < t {
			stageOf[t] = stageOf[first]
		} else {
			stageOf[t] = count
			count++
		}
	}
	waiting := make([]int, count)
	var edges []int64 // sender<<32 | receiver
	for t, task := range c.tasks {
		for _, link := range task.From {
			if link.Exchange != nil {
				edges = append(edges, int64(stageOf[link.Task])<<32|int64(stageOf[t]))
				waiting[stageOf[t]]++
			}
		}
	}
	slices.Sort(edges)
	order = make([]int, 0, count)
	for stage, n := range waiting {
		if n == 0 {
			order = append(order, stage)
		}
	}
	for i := 0; i < len(order); i++ {
		e, _ := slices.BinarySearch(edges, int64(order[i])<<32)
		for ; e < len(edges) && int(edges[e]>>32) == order[i]; e++ {
			receiver := int(uint32(edges[e]))
			waiting[receiver]--
			if waiting[receiver] == 0 {
				order = append(order, receiver)
			}
		}
	}
	if len(order) < count {
		return nil, nil
	}
	return order, stageOf
}

// cutByDepth makes every link between tasks that are behind different numbers of
// exchanges into an exchange. All exchanges then lead deeper, so none leads back.
func (c *cutter) cutByDepth() {
	depth := make([]int, len(c.tasks))
	for t, task := range c.tasks {
		for _, link := range task.From {
			depth[t] = max(depth[t], depth[link.Task])
			if link.Exchange != nil {
				depth[t] = max(depth[t], depth[link.Task]+1)
			}
		}
		for k, link := range task.From {
			if link.Exchange == nil && depth[link.Task] < depth[t] {
				task.From[k].Exchange = &Exchange{Route: Straight, Schema: c.read(task.Step, k)}
			}
		}
	}
}
