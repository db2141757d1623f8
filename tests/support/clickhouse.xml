<yandex>
    <logger><level>warning</level><log>server.log</log><console>0</console></logger>
    <listen_host>127.0.0.1</listen_host>
    <http_port>{http_port}</http_port>
    <tcp_port>{tcp_port}</tcp_port>
    <keep_alive_timeout>1</keep_alive_timeout>
    <path>{folder}/data/</path>
    <timezone>UTC</timezone>
    <mark_cache_size>16777216</mark_cache_size>
    <remote_servers><kiri>{shards}</kiri></remote_servers>

    <users_config>config.xml</users_config>
    <profiles>
        <default/>
        <small_blocks><max_insert_block_size>100</max_insert_block_size>
            <min_insert_block_size_rows>100</min_insert_block_size_rows></small_blocks>
    </profiles>
    <quotas><default/></quotas>
    <users>
        <default>
            <password/><profile>default</profile><quota>default</quota>
            <networks><ip>127.0.0.1</ip></networks>
        </default>
        <!-- Its inserts are stored piece by piece, as those of a million rows are. -->
        <piecemeal>
            <password>p@ss word</password><profile>small_blocks</profile><quota>default</quota>
            <networks><ip>127.0.0.1</ip></networks>
        </piecemeal>
    </users>
</yandex>
