# An event of the run. The bridge goes on once every node has confirmed it in its NodeStatus.
uint8 STARTED=0
uint8 ENDED=1
uint8 FINISHED=2  # the last episode has ended, and the nodes exit

uint8 event
uint32 sequence  # counts events, from 1
string[] nodes   # those that have to confirm
string scene
bool has_truth      # a simulator answers the truth service
ClassList classes   # of the scene's own labels; empty if it has none
string source_json  # where the scene came from, for the run record
string end_reason   # with ENDED: explored, step_limit, source_ended, interrupted or stuck
