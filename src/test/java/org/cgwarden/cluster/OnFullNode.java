package org.cgwarden.cluster;

import org.junit.jupiter.api.AfterEach;

/** A node that Slurm and cgwarden both find full at the same time, and whose partition "urgent" preempts others. */
abstract class OnFullNode extends OnSlurm {
    static final int CPUS = Runtime.getRuntime().availableProcessors();
    static final String WAITS = "echo ready; sleep 3600";

    private final String clustersMode;
    private final String lowMode;

    /** Takes the PreemptMode of the cluster, and that of the partition "low". */
    OnFullNode(String clustersMode, String lowMode) {
        this.clustersMode = clustersMode;
        this.lowMode = lowMode;
    }

    @Override
    Slurm start() {
        return Slurm.start(release, Slurm.HOOKS + """
                PreemptType=preempt/partition_prio
                PreemptMode=%s
                DefMemPerCPU=50
                NodeName=node1 CPUs=%d RealMemory=16000
                PartitionName=batch Nodes=ALL PriorityTier=1 PreemptMode=OFF Default=YES
                PartitionName=cancel Nodes=ALL PriorityTier=1 PreemptMode=CANCEL
                PartitionName=low Nodes=ALL PriorityTier=1 PreemptMode=%s
                PartitionName=urgent Nodes=ALL PriorityTier=2 PreemptMode=OFF
                """.formatted(clustersMode, CPUS, lowMode), "");
    }

    @Override
    void prepare() {
        cluster().startAgent("");
    }

    @AfterEach
    void emptyTheNode() {
        cluster().node.sh("scancel --user " + Cluster.OWNER).ok();
        cluster().node.awaitSuccess("[ -z \"$(squeue -h)\" ]");
    }
}
