# Makes db/schema.rb complete for pg_shardid, so that it loads into a test database.
require "active_record/connection_adapters/postgresql_adapter"

module ShardidSchemaDumper
  private

  # Installing makes the schema.
  def schemas(stream)
    super(lines = StringIO.new)
    stream.print lines.string.sub(/^ *create_schema "shardid".*\n/, "")
  end

  def extensions(stream)
    super
    return unless @connection.select_value("SELECT to_regproc('shardid.layout') IS NOT NULL")

    stream.puts '  execute File.read("db/pg_shardid.sql")' unless @connection.extension_enabled?("pg_shardid")
    layout = @connection.select_value("SELECT shardid.layout()::text")
    stream.puts %(  execute "SELECT shardid.use_layout('#{layout}')"), ""
  end

  # Rails would write an integer of 32 bits.
  def schema_type(column)
    column.sql_type == "otid" ? :bigint : super
  end
end

ActiveRecord::ConnectionAdapters::PostgreSQL::SchemaDumper.prepend(ShardidSchemaDumper)
