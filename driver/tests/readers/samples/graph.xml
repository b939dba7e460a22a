<?xml version="1.0" encoding="UTF-8"?>
<sdf3 type="csdf" version="1.0">
  <applicationGraph name="st.main.1">
    <csdf name="st.main.1" type="st.main.1">
      <actor name="task1" type="task1">
        <port name="task1_self_out" type="out" rate="1"/>
        <port name="task1_self_in" type="in" rate="1"/>
        <port name="task2_turn_out" type="out" rate="1"/>
        <port name="slots_out" type="out" rate="1"/>
        <port name="slots_space_in" type="in" rate="1"/>
      </actor>
      <actor name="task2" type="task2">
        <port name="task2_self_out" type="out" rate="1"/>
        <port name="task2_self_in" type="in" rate="1"/>
        <port name="task2_turn_in" type="in" rate="1"/>
        <port name="task3_turn_out" type="out" rate="1"/>
      </actor>
      <actor name="task3" type="task3">
        <port name="task3_self_out" type="out" rate="1"/>
        <port name="task3_self_in" type="in" rate="1"/>
        <port name="task3_turn_in" type="in" rate="1"/>
        <port name="task4_turn_out" type="out" rate="1"/>
        <port name="channel1_out" type="out" rate="1"/>
        <port name="channel2_out" type="out" rate="1"/>
        <port name="channel1_space_in" type="in" rate="1"/>
        <port name="channel2_space_in" type="in" rate="1"/>
      </actor>
      <actor name="task4" type="task4">
        <port name="task4_self_out" type="out" rate="1"/>
        <port name="task4_self_in" type="in" rate="1"/>
        <port name="task4_turn_in" type="in" rate="1"/>
        <port name="task5_turn_out" type="out" rate="1"/>
        <port name="channel1_in" type="in" rate="1"/>
        <port name="channel2_in" type="in" rate="1"/>
        <port name="channel3_out" type="out" rate="1"/>
        <port name="channel1_space_out" type="out" rate="1"/>
        <port name="channel2_space_out" type="out" rate="1"/>
        <port name="channel3_space_in" type="in" rate="1"/>
      </actor>
      <actor name="task5" type="task5">
        <port name="task5_self_out" type="out" rate="1"/>
        <port name="task5_self_in" type="in" rate="1"/>
        <port name="task5_turn_in" type="in" rate="1"/>
        <port name="slots_in" type="in" rate="1"/>
        <port name="slots_space_out" type="out" rate="1"/>
        <port name="channel3_in" type="in" rate="1"/>
        <port name="channel3_space_out" type="out" rate="1"/>
      </actor>
      <channel name="task1_self" srcActor="task1" srcPort="task1_self_out" dstActor="task1" dstPort="task1_self_in" initialTokens="1"/>
      <channel name="task2_self" srcActor="task2" srcPort="task2_self_out" dstActor="task2" dstPort="task2_self_in" initialTokens="128"/>
      <channel name="task2_turn" srcActor="task1" srcPort="task2_turn_out" dstActor="task2" dstPort="task2_turn_in" initialTokens="0"/>
      <channel name="task3_self" srcActor="task3" srcPort="task3_self_out" dstActor="task3" dstPort="task3_self_in" initialTokens="1"/>
      <channel name="task3_turn" srcActor="task2" srcPort="task3_turn_out" dstActor="task3" dstPort="task3_turn_in" initialTokens="0"/>
      <channel name="task4_self" srcActor="task4" srcPort="task4_self_out" dstActor="task4" dstPort="task4_self_in" initialTokens="128"/>
      <channel name="task4_turn" srcActor="task3" srcPort="task4_turn_out" dstActor="task4" dstPort="task4_turn_in" initialTokens="0"/>
      <channel name="task5_self" srcActor="task5" srcPort="task5_self_out" dstActor="task5" dstPort="task5_self_in" initialTokens="1"/>
      <channel name="task5_turn" srcActor="task4" srcPort="task5_turn_out" dstActor="task5" dstPort="task5_turn_in" initialTokens="0"/>
      <channel name="slots" srcActor="task1" srcPort="slots_out" dstActor="task5" dstPort="slots_in" initialTokens="0"/>
      <channel name="slots_space" srcActor="task5" srcPort="slots_space_out" dstActor="task1" dstPort="slots_space_in" initialTokens="130"/>
      <channel name="channel1" srcActor="task3" srcPort="channel1_out" dstActor="task4" dstPort="channel1_in" initialTokens="0"/>
      <channel name="channel2" srcActor="task3" srcPort="channel2_out" dstActor="task4" dstPort="channel2_in" initialTokens="0"/>
      <channel name="channel3" srcActor="task4" srcPort="channel3_out" dstActor="task5" dstPort="channel3_in" initialTokens="0"/>
      <channel name="channel1_space" srcActor="task4" srcPort="channel1_space_out" dstActor="task3" dstPort="channel1_space_in" initialTokens="129"/>
      <channel name="channel2_space" srcActor="task4" srcPort="channel2_space_out" dstActor="task3" dstPort="channel2_space_in" initialTokens="129"/>
      <channel name="channel3_space" srcActor="task5" srcPort="channel3_space_out" dstActor="task4" dstPort="channel3_space_in" initialTokens="129"/>
    </csdf>
    <csdfProperties>
      <actorProperties actor="task1">
        <processor type="p" default="true"><executionTime time="2"/></processor>
      </actorProperties>
      <actorProperties actor="task2">
        <processor type="p" default="true"><executionTime time="2"/></processor>
      </actorProperties>
      <actorProperties actor="task3">
        <processor type="p" default="true"><executionTime time="13"/></processor>
      </actorProperties>
      <actorProperties actor="task4">
        <processor type="p" default="true"><executionTime time="13687"/></processor>
      </actorProperties>
      <actorProperties actor="task5">
        <processor type="p" default="true"><executionTime time="102"/></processor>
      </actorProperties>
      <channelProperties channel="slots"><tokenSize sz="1984"/></channelProperties>
      <channelProperties channel="channel1"><tokenSize sz="64"/></channelProperties>
      <channelProperties channel="channel2"><tokenSize sz="4"/></channelProperties>
      <channelProperties channel="channel3"><tokenSize sz="4"/></channelProperties>
    </csdfProperties>
  </applicationGraph>
</sdf3>
